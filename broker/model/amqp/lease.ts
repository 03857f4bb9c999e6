import { ByteWriter } from "../byte-writer.ts";
import { Slice } from "../bytes.ts";

// A lease is what one channel has of one queue: subscribers, and messages that it has yet to settle. The queue's leader
// keeps leases in memory alone, and each channel states its own again whenever the way to the leader has been disturbed.

/** Where a queue's outputs find a channel, on any broker. */
export interface LeaseHome {
  broker: string;
  /** Differs from those of the broker's earlier runs. */
  box: number;
}

/** How many messages a subscriber may have been sent in all, and after how many bytes it gets no more. */
export interface Grant {
  tag: number;
  messages: number;
  bytes: number;
}

export interface Subscriber extends Grant {
  priority: number;
  exclusive: boolean;
}

/** Each but `grant` is answered under its `tag`, a get perhaps by a delivery. */
export type LeaseStep =
  /** Replaces all that the leader knows of the lease. What it was sent and does not name is returned. */
  | { step: "restate"; subscribers: Subscriber[]; held: number[] }
  | { step: "subscribe"; subscriber: Subscriber }
  | { step: "unsubscribe"; subscriberTag: number }
  | { step: "grant"; grants: Grant[] }
  | { step: "get" | "ping" | "release" };

export type LeaseCommand = { kind: "lease"; tag: number } & LeaseHome & LeaseStep;

/** `abandoned` is `done`, and says that a queue which deletes itself has lost its last subscriber. */
export type LeaseAnswer = "done" | "abandoned" | "empty" | "inExclusiveUse";

/** No subject has a space, so no NATS client can name an address. */
const MARK = 0x20;
const BOX_AT = 1;
const TAG_AT = 9;
const BROKER_AT = 17;

/** What takes the place of a reply subject. */
export function addressOf({ broker, box }: LeaseHome, tag: number): Slice {
  const writer = new ByteWriter(BROKER_AT + broker.length);
  writer.u8(MARK);
  writer.f64(box);
  writer.f64(tag);
  writer.byteString(broker);
  return Slice.ofBytes(writer.take());
}

export const isAddress = ({ region, start, length }: Slice): boolean => length > 0 && region.bytes[start] === MARK;
export const boxOf = ({ region, start }: Slice): number => region.view.getFloat64(start + BOX_AT, true);
export const tagOf = ({ region, start }: Slice): number => region.view.getFloat64(start + TAG_AT, true);
export const retag = ({ region, start }: Slice, tag: number): void => region.view.setFloat64(start + TAG_AT, tag, true);

export function brokerOf({ region, start, end }: Slice, into: Slice): Slice {
  return into.set(region, start + BROKER_AT, end);
}
