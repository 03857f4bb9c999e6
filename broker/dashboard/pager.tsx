import type { VNode } from "preact";
import type { MessagePage, PagePosition } from "../model/dashboard-contract.ts";

interface PagerProps {
  page: MessagePage;
  position: PagePosition;
  go: (position: PagePosition) => void;
}

export function Pager({ page: { messages, firstSequence, lastSequence }, position, go }: PagerProps): VNode {
  // From an empty page, the only way is back.
  const before = messages.at(0)?.sequence ?? position.from ?? 0;
  const from = (messages.at(-1)?.sequence ?? (position.before ?? Infinity) - 1) + 1;
  const step = (title: string, target: PagePosition, possible: boolean): VNode => (
    <button type="button" disabled={!possible} onClick={() => go(target)}>
      {title}
    </button>
  );
  return (
    <span class="pager">
      {step("Oldest", { from: 1 }, true)}
      {step("Older", { before }, before > Math.max(firstSequence, 1))}
      {step("Newer", { from }, from <= lastSequence)}
      {step("Newest", {}, true)}
    </span>
  );
}
