import { Slice, type ByteString } from "./bytes.ts";

/** A message in transit. Instances are reused: a receiver copies what it keeps before it returns. */
export class Message {
  readonly subject: Slice = new Slice();
  /** Empty when no reply is wanted. */
  readonly reply: Slice = new Slice();
  /** The header block, then the body. */
  readonly payload: Slice = new Slice();
  headerLength = 0;
}

/** A message of a stream. Instances are reused, like `Message`. */
export class StoredMessage {
  readonly subject: Slice = new Slice();
  /** The header block, then the body. */
  readonly payload: Slice = new Slice();
  headerLength = 0;
  sequence = 0;
  timeMicros = 0;
}

/** What both kinds of message have. */
export type Content = Pick<Message, "payload" | "headerLength">;

/** For what is rare enough to be built from strings. The message shares the subject's bytes. */
export function textMessage(subject: Slice, payload: string, reply: string = ""): Message {
  const message = new Message();
  message.subject.pointAt(subject);
  message.payload.pointAt(Slice.ofText(payload));
  if (reply !== "") message.reply.pointAt(Slice.ofText(reply));
  return message;
}

export function headerTextOf({ payload, headerLength }: Content): ByteString {
  return payload.region.bytes.toString("latin1", payload.start, payload.start + headerLength);
}

export function bodyTextOf({ payload, headerLength }: Content): string {
  return payload.region.bytes.toString("utf8", payload.start + headerLength, payload.end);
}
