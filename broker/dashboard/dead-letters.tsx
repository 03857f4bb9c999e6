import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DashboardState, PagePosition, ShownMessage } from "../model/dashboard-contract.ts";
import { formatCount } from "../model/format.ts";
import { escapeLine } from "../model/safe-text.ts";
import { fetchMessages } from "./api.ts";
import { formatTime, MessageContent } from "./message-content.tsx";
import { Pager } from "./pager.tsx";
import { NumberCell, Problem, StreamLink, Table } from "./parts.tsx";
import { linkTo } from "./place.ts";
import { SendBack, type Tally } from "./send-back.ts";
import { useAnswer } from "./use-answer.ts";

const COLUMNS = ["", "#Sequence", "Time (UTC)", "Reason", "Stream", "Consumer", "Subject", "#Deliveries", "Content"];

export function DeadLetters({ state, holder: chosen }: { state: DashboardState; holder: string | undefined }): VNode {
  const { account, streams, letterHolders } = state;
  const holder = chosen ?? letterHolders.at(0)?.name;
  const held = letterHolders.find(({ name }) => name === holder)?.messages;
  return (
    <section aria-label="Dead letters">
      <h1>Dead letters</h1>
      {streams.flatMap(({ name, problems }) =>
        problems
          .filter(({ kind }) => kind === "dead_letters")
          .map(({ text }) => <Problem key={name} text={`${name}: ${text}`} />),
      )}
      <nav>
        {letterHolders.map(({ name, messages }) => (
          <a
            key={name}
            href={linkTo({ account, page: "dead-letters", stream: name })}
            aria-current={name === holder && "page"}
          >
            {escapeLine(name)} {messages !== undefined && `(${formatCount(messages)})`}
          </a>
        ))}
      </nav>
      {holder === undefined ? (
        <p class="aside">
          No stream takes dead letters. Give a stream or a consumer a dead-letter subject of another stream.
        </p>
      ) : (
        <Letters key={holder} account={account} holder={holder} held={held} />
      )}
    </section>
  );
}

function Letters({ account, holder, held }: { account: string; holder: string; held: number | undefined }): VNode {
  const [place, setPlace] = useState<PagePosition>({ from: 1 });
  const [ticked, setTicked] = useState<number[]>([]);
  const [work, setWork] = useState<Tally & { busy: boolean; failure?: string }>();
  const { value: page, error } = useAnswer(() => fetchMessages({ account, stream: holder, ...place }), [place, held]);
  const messages = page?.messages ?? [];
  const selected = messages.filter(({ sequence }) => ticked.includes(sequence));

  async function run(job: (sender: SendBack) => Promise<void>): Promise<void> {
    setWork({ sent: 0, skipped: 0, busy: true });
    const sender = new SendBack(account, holder, (tally) => setWork({ ...tally, busy: true }));
    const failure = await job(sender).then(
      () => undefined,
      ({ message }: Error) => message,
    );
    setWork((done) => done && { ...done, busy: false, failure });
    setTicked([]);
    setPlace({ ...place });
  }

  function sendAll(source: string): void {
    const upTo = page?.lastSequence ?? 0;
    const question = `Send back every dead letter of ${source} that ${holder} holds, up to sequence ${upTo}? Their consumers get them again.`;
    if (confirm(escapeLine(question)))
      void run((sender) => sender.all(upTo, (message) => sourceOf(message) === source));
  }

  const toggle = (sequence: number): void =>
    setTicked(ticked.includes(sequence) ? ticked.filter((other) => other !== sequence) : [...ticked, sequence]);
  return (
    <>
      <div class="tools">
        <button
          class="primary"
          disabled={work?.busy || selected.length === 0}
          onClick={() => void run((sender) => sender.these(selected))}
        >
          Redrive selected
        </button>
        {[...new Set(messages.flatMap((message) => sourceOf(message) ?? []))].map((source) => (
          <button key={source} disabled={work?.busy} onClick={() => sendAll(source)}>
            {`Redrive all of ${escapeLine(source)}`}
          </button>
        ))}
        {page && <Pager page={page} position={place} go={setPlace} />}
      </div>
      {work && <p role="status">{describe(work)}</p>}
      {work?.failure && <Problem text={work.failure} />}
      {error && <Problem text={error.message} />}
      {page && messages.length === 0 && <p class="aside">There are none here.</p>}
      {messages.length > 0 && (
        <Table columns={COLUMNS}>
          {messages.map((message) => (
            <Letter
              key={message.sequence}
              account={account}
              message={message}
              ticked={ticked.includes(message.sequence)}
              toggle={toggle}
            />
          ))}
        </Table>
      )}
    </>
  );
}

interface LetterProps {
  account: string;
  message: ShownMessage;
  ticked: boolean;
  toggle: (sequence: number) => void;
}

function Letter({ account, message, ticked, toggle }: LetterProps): VNode {
  const { sequence, timeMs, subject, letter } = message;
  return (
    <tr>
      <td>
        <input
          type="checkbox"
          aria-label={`Select ${sequence}`}
          disabled={!letter}
          checked={ticked}
          onChange={() => toggle(sequence)}
        />
      </td>
      <NumberCell value={sequence} format={String} />
      <td class="time">{formatTime(timeMs)}</td>
      <td>{letter ? escapeLine(letter.reason) : <i>no dead letter</i>}</td>
      <td>{letter && <StreamLink account={account} stream={letter.origin.stream} />}</td>
      <td>{escapeLine(letter?.origin.consumer ?? "")}</td>
      <td>{escapeLine(letter?.origin.subject ?? subject)}</td>
      <NumberCell value={letter?.origin.deliveries} />
      <td class="content">
        <MessageContent message={message} />
      </td>
    </tr>
  );
}

/** Names have no spaces, so no two sources read the same. */
function sourceOf({ letter }: ShownMessage): string | undefined {
  return (
    letter && (letter.origin.consumer ? `${letter.origin.consumer} on ${letter.origin.stream}` : letter.origin.stream)
  );
}

function describe({ sent, skipped, busy }: Tally & { busy: boolean }): string {
  const why = "their streams no longer take their subjects, or you may not publish there";
  return `Sent back ${formatCount(sent)}${busy ? " so far…" : "."}${skipped > 0 ? ` Left ${formatCount(skipped)}: ${why}.` : ""}`;
}
