import { Slice } from "./bytes.ts";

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
