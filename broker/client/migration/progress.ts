import type { ConsumerStand, Side } from "./side.ts";

/** Where a stream is at the origin. */
export interface Mark {
  firstSequence: number;
  lastSequence: number;
  consumers: Map<string, ConsumerStand>;
}

/** How near a copy is to a mark. */
export interface Progress {
  mark: Mark;
  lastSequence: number;
  hasMessages: boolean;
  /** The consumers that are missing from the copy, or not yet where the mark has them. */
  behind: string[];
  /** As the copy reports it. */
  error: string | undefined;
}

export async function markOf(origin: Side, stream: string): Promise<Mark> {
  const consumers = await origin.consumers(stream);
  const { state } = await origin.describe(stream);
  return { firstSequence: state.first_seq, lastSequence: state.last_seq, consumers };
}

export async function progressTo(mark: Mark, origin: Side, destination: Side, stream: string): Promise<Progress> {
  const { state, mirror } = await destination.describe(stream);
  const { last_seq: lastSequence } = state;
  const copies = await destination.consumers(stream);
  const behind = [...mark.consumers].flatMap(([name, { floor }]) => {
    const copy = copies.get(name);
    return copy && (copy.used || copy.floor >= Math.min(floor, lastSequence)) ? [] : name;
  });
  // The origin's last messages may have been deleted.
  const hasMessages = lastSequence >= mark.lastSequence || !(await origin.hasMessageAfter(stream, lastSequence));
  return { mark, lastSequence, hasMessages, behind, error: mirror?.error?.description };
}

export function isReached({ hasMessages, behind, error }: Progress): boolean {
  return hasMessages && behind.length === 0 && error === undefined;
}

export function describeProgress({ mark, lastSequence, hasMessages, behind, error }: Progress): string {
  const before = Math.max(mark.firstSequence - 1, 0);
  const share = hasMessages ? 1 : Math.max(lastSequence - before, 0) / (mark.lastSequence - before);
  const messages = `sequence ${lastSequence} of ${Math.max(mark.lastSequence, lastSequence)} (${Math.floor(share * 100)}%)`;
  const consumers = `${mark.consumers.size - behind.length} of ${mark.consumers.size} consumers in place`;
  return `${messages}, ${consumers}${error === undefined ? "" : `; ${error}`}`;
}
