import type { SequenceRange, StreamState } from "../model/info.ts";
import { MessageRecord } from "../model/records.ts";
import type { StreamInfoQuery } from "../model/requests.ts";
import { load, STEPS_PER_TURN, type Context, type Work } from "./context.ts";

/** A reply must stay of a size that a client takes. `deletedCount` still says how many there are. */
const MAX_DELETED_LISTED = 100_000;

export function* reportState(
  context: Context,
  query: StreamInfoQuery,
  unreadable: readonly SequenceRange[] = [],
): Work<Omit<StreamState, "consumerCount">> {
  const { live, bytes, lastSequence, lastTimeMicros, subjects } = context.contents;
  const first = live.next(0);
  const state: Omit<StreamState, "consumerCount"> = {
    messages: live.size,
    bytes,
    firstSequence: first || (lastSequence === 0 ? 0 : lastSequence + 1),
    firstTimeMicros:
      first === 0 || first === unreadable.at(0)?.[0]
        ? 0
        : (yield* load(context, first, new MessageRecord())).timeMicros,
    lastSequence,
    lastTimeMicros,
    subjectCount: subjects.size,
    deletedCount: first === 0 ? 0 : lastSequence - first + 1 - live.size,
  };
  const lost = [...context.contents.lost, ...unreadable].sort(([one], [other]) => one - other);
  if (lost.length > 0) state.lost = lost;
  if (unreadable.length > 0) state.unreadable = true;
  if (query.listDeleted) {
    const deleted: number[] = (state.deleted = []);
    for (let sequence = first; deleted.length < Math.min(state.deletedCount, MAX_DELETED_LISTED); sequence++) {
      if (!live.has(sequence)) deleted.push(sequence);
      if (sequence % STEPS_PER_TURN === 0) yield 0;
    }
  }
  return state;
}
