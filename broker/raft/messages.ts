import type { ByteReader } from "../model/byte-reader.ts";
import type { ByteWriter } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";

export interface Append {
  kind: "append";
  previousIndex: number;
  previousTerm: number;
  commitIndex: number;
  /** Echoed in the answer, which then shows that the sender still led when it began this round. */
  round: number;
  /** A voter is away, so commits wait for marks. */
  markNow: boolean;
  /** The leader has no earlier entries: a follower that does not match here needs its checkpoint. */
  oldest: boolean;
  entries: Slice;
}

/** How far a follower's log is known to equal the leader's: in memory, on disk, and under its mark. */
export interface Appended {
  kind: "appended";
  acceptedIndex: number;
  syncedIndex: number;
  markedIndex: number;
  round: number;
}

export type RaftBody =
  | Append
  | Appended
  /** The leader should go on from the entry after `hintIndex`. */
  | { kind: "rejected"; previousIndex: number; hintIndex: number }
  /** A trial asks whether the sender could win the next term, and changes nothing. */
  | { kind: "askVote"; trial: boolean; lastIndex: number; lastTerm: number }
  | { kind: "vote"; trial: boolean; granted: boolean }
  | { kind: "takeOver" }
  /** Asks a broker which replica it has, and tells it. */
  | { kind: "identify" }
  | { kind: "hello" };

/** `from` and `to` are replica ids. `to` is empty when the sender does not know it. */
export interface RaftMessage {
  term: number;
  from: string;
  to: string;
  body: RaftBody;
}

const KINDS = ["append", "appended", "rejected", "askVote", "vote", "takeOver", "identify", "hello"] as const;

/** Writes all but an append's entries, which follow as they are. */
export function writeRaftMessage(writer: ByteWriter, { term, from, to, body }: RaftMessage): void {
  writer.u32(term);
  writer.sizedText(from);
  writer.sizedText(to);
  writer.u8(KINDS.indexOf(body.kind));
  for (const field of fieldsOf(body)) writer.f64(Number(field));
}

function fieldsOf(body: RaftBody): (number | boolean)[] {
  switch (body.kind) {
    case "append":
      return [body.previousIndex, body.previousTerm, body.commitIndex, body.round, body.markNow, body.oldest];
    case "appended":
      return [body.acceptedIndex, body.syncedIndex, body.markedIndex, body.round];
    case "rejected":
      return [body.previousIndex, body.hintIndex];
    case "askVote":
      return [body.trial, body.lastIndex, body.lastTerm];
    case "vote":
      return [body.trial, body.granted];
    default:
      return [];
  }
}

export function readRaftMessage(reader: ByteReader): RaftMessage {
  return { term: reader.u32(), from: reader.sizedText(), to: reader.sizedText(), body: readBody(reader) };
}

function readBody(reader: ByteReader): RaftBody {
  const number = (): number => reader.f64();
  const flag = (): boolean => reader.f64() !== 0;
  const kind = KINDS.at(reader.u8());
  switch (kind) {
    case "append":
      return {
        kind,
        previousIndex: number(),
        previousTerm: number(),
        commitIndex: number(),
        round: number(),
        markNow: flag(),
        oldest: flag(),
        entries: reader.slice(reader.end - reader.position, new Slice()),
      };
    case "appended":
      return { kind, acceptedIndex: number(), syncedIndex: number(), markedIndex: number(), round: number() };
    case "rejected":
      return { kind, previousIndex: number(), hintIndex: number() };
    case "askVote":
      return { kind, trial: flag(), lastIndex: number(), lastTerm: number() };
    case "vote":
      return { kind, trial: flag(), granted: flag() };
    case undefined:
      throw new RangeError("unknown kind of consensus message");
    default:
      return { kind };
  }
}
