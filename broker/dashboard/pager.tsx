import type { VNode } from "preact";
import { MESSAGES_PER_PAGE, type MessagePage } from "../model/dashboard-contract.ts";

interface PagerProps {
  page: MessagePage;
  from: number | undefined;
  /** Without a sequence, to the newest. */
  go: (from: number | undefined) => void;
}

export function Pager({ page: { messages, firstSequence, lastSequence }, from, go }: PagerProps): VNode {
  // Sequences may have gaps, so a step back starts where the page was asked for, which may be before its first message.
  const start = Math.min(from || Infinity, messages.at(0)?.sequence ?? lastSequence + 1);
  const end = messages.at(-1)?.sequence ?? lastSequence;
  const step = (title: string, target: number | undefined, possible: boolean): VNode => (
    <button type="button" disabled={!possible} onClick={() => go(target)}>
      {title}
    </button>
  );
  return (
    <span class="pager">
      {step("Oldest", 1, true)}
      {step("Older", Math.max(1, start - MESSAGES_PER_PAGE), start > Math.max(firstSequence, 1))}
      {step("Newer", end + 1, end < lastSequence)}
      {step("Newest", undefined, true)}
    </span>
  );
}
