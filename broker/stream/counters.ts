import { bytesOfText, textOfBytes, type ByteString, type Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { MessageRecord } from "../model/records.ts";
import type { Work } from "./context.ts";
import { headersOf } from "./headers.ts";
import type { Lookups } from "./lookups.ts";

export const COUNTER_SOURCES = "Nats-Counter-Sources";
const COUNT = /^\{"val":"(-?\d+)"\}$/;

export interface Count {
  value: string;
  /** JSON: by stream and subject, what each source has added to the value. Empty if none has. */
  sources: ByteString;
}

type Shares = Record<string, Record<string, string> | undefined>;

/** Reads counters, and adds up those that a stream sources. */
export class Counters {
  readonly #lookups: Lookups;

  constructor(lookups: Lookups) {
    this.#lookups = lookups;
  }

  *stored(subject: Slice): Work<Count> {
    const last = yield* this.#lookups.lastMessageOn(subject);
    if (!last) return { value: "0", sources: "" };
    return { value: valueOf(last), sources: headersOf(last).get(COUNTER_SOURCES) };
  }

  /** The origin's total replaces its earlier share, so the sum is right even if messages of it were never copied. */
  *sourced(subject: Slice, stream: string, original: MessageRecord): Work<MessageRecord> {
    const headers = headersOf(original);
    if (headers.get("Nats-Incr") === "") throw new BrokerError("incrementMissing");
    const { value, sources } = yield* this.stored(subject);
    const [total, from] = [valueOf(original), original.subject.text()];
    const [shares, earlier] = readShares(sources, stream, from);
    const increment = BigInt(total) - earlier;
    const json = JSON.stringify({ ...shares, [stream]: { ...shares[stream], [from]: total } });
    headers.set("Nats-Incr", String(increment));
    headers.set(COUNTER_SOURCES, bytesOfText(json));
    return MessageRecord.of(subject, headers.block, countBody(String(BigInt(value) + increment)));
  }
}

export function countBody(value: string): Buffer {
  return Buffer.from(JSON.stringify({ val: value }));
}

function valueOf({ payload, headerLength }: MessageRecord): string {
  const value = COUNT.exec(payload.byteString().slice(headerLength))?.[1];
  if (value === undefined) throw new BrokerError("counterBroken");
  return value;
}

function readShares(json: ByteString, stream: string, subject: string): [all: Shares, own: bigint] {
  try {
    const shares = JSON.parse(textOfBytes(json) || "{}") as Shares;
    const ofStream = (Object.hasOwn(shares, stream) && shares[stream]) || {};
    return [shares, BigInt(Object.hasOwn(ofStream, subject) ? ofStream[subject] : 0)];
  } catch {
    throw new BrokerError("counterBroken");
  }
}
