import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PagePosition } from "../model/dashboard-contract.ts";
import { formatBytes } from "../model/format.ts";
import { escapeLine } from "../model/safe-text.ts";
import { fetchMessages } from "./api.ts";
import { formatTime, MessageContent } from "./message-content.tsx";
import { Pager } from "./pager.tsx";
import { NumberCell, Problem, Table } from "./parts.tsx";
import { useAnswer } from "./use-answer.ts";

const COLUMNS = ["#Sequence", "Time (UTC)", "Subject", "#Size", "Content"];

export function MessageBrowser({ account, stream }: { account: string; stream: string }): VNode {
  const [choice, setChoice] = useState<{ subject?: string } & PagePosition>({});
  const { value: page, error } = useAnswer(
    () => fetchMessages({ account, stream, ...choice }),
    [account, stream, choice],
  );
  const submit = (event: Event): void => {
    event.preventDefault();
    const { subject, from } = Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement)) as Record<
      string,
      string
    >;
    setChoice({ subject: subject.trim(), from: Number(from) });
  };
  return (
    <section aria-label="Messages">
      <h2>Messages</h2>
      <form class="tools" onSubmit={submit}>
        <input name="subject" aria-label="Subject" placeholder="Subject, with * or >" />
        <input name="from" type="number" min={1} aria-label="From sequence" placeholder="From sequence" />
        <button>Show</button>
        {page && (
          <Pager page={page} position={choice} go={(position) => setChoice({ subject: choice.subject, ...position })} />
        )}
      </form>
      {!error && !page && <p class="aside">Reading…</p>}
      {error && <Problem text={error.message} />}
      {!error && page?.messages.length === 0 && <p class="aside">There are none here.</p>}
      {!error && !!page?.messages.length && (
        <Table columns={COLUMNS}>
          {page.messages.map((message) => (
            <tr key={message.sequence}>
              <NumberCell value={message.sequence} format={String} />
              <td class="time">{formatTime(message.timeMs)}</td>
              <td>{escapeLine(message.subject)}</td>
              <NumberCell value={message.bodyBytes} format={formatBytes} />
              <td class="content">
                <MessageContent message={message} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </section>
  );
}
