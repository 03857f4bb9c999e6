import type { Slice } from "../../model/bytes.ts";

const DOT = 0x2e;
const ZERO = 0x30;
const SHORT_FORM_TOKENS = 9;
/** The longer form has a domain and an account's hash before the stream, and may have more at its end. */
const LONG_FORM_TOKENS = 11;
const NANOS_DIGITS = 3;

/** What the reply subject of a delivery says: `$JS.ACK.stream.consumer.deliveries.stream.consumer.nanos.pending`. */
export class DeliveryNumbers {
  streamSequence = 0;
  consumerSequence = 0;
  /** Rounded up, like every time that is read. */
  timeMicros = 0;
  pending = 0;
  /** Where each token starts, and then where the one after the last would. */
  readonly #starts = new Int32Array(LONG_FORM_TOKENS + 1);

  read({ region: { bytes }, start, end }: Slice): this {
    const starts = this.#starts;
    let tokens = 0;
    for (let at = start; at <= end && tokens < LONG_FORM_TOKENS; at++)
      if (at === end || bytes[at] === DOT) starts[++tokens] = at + 1;
    if (tokens !== SHORT_FORM_TOKENS && tokens !== LONG_FORM_TOKENS)
      throw new Error("the origin sent a delivery with a malformed reply subject");
    const nanosAt = starts[tokens - 1] - 1 - NANOS_DIGITS;
    this.streamSequence = numberAt(bytes, starts[tokens - 4], starts[tokens - 3] - 1);
    this.consumerSequence = numberAt(bytes, starts[tokens - 3], starts[tokens - 2] - 1);
    this.timeMicros =
      numberAt(bytes, starts[tokens - 2], nanosAt) + Math.sign(numberAt(bytes, nanosAt, nanosAt + NANOS_DIGITS));
    this.pending = numberAt(bytes, starts[tokens - 1], starts[tokens] - 1) || 0;
    return this;
  }
}

/** NaN unless there are only digits. */
function numberAt(bytes: Buffer, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] - ZERO;
    value = digit >= 0 && digit <= 9 ? value * 10 + digit : NaN;
  }
  return value;
}
