import { ByteWriter, digitCount } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import type { Delivery } from "../model/outputs.ts";
import type { Acknowledgement } from "../model/requests.ts";

// $JS.ACK.stream.consumer.deliveries.streamSequence.consumerSequence.storedAtNanos.pending

export const ACK_PREFIX = "$JS.ACK.";

const DOT = 0x2e;
const ZERO = 0x30;
const TOKENS_AFTER_PREFIX = 7;
/** The longer form has a domain and an account's hash first, and may have more at its end. */
const LONG_FORM_TOKENS = 9;
const NANOS_PADDING = "000";

/** Writes the reply subjects of one stream's deliveries. Each is lent until the next. */
export class AckSubjectWriter {
  readonly #output = new ByteWriter();
  readonly #prefixLength: number;
  /** Messages that were stored together share their time, which has the most digits. */
  readonly #time = new ByteWriter(32);
  #timeMicros = -1;

  constructor(stream: string) {
    this.#output.bytes(Buffer.from(`${ACK_PREFIX}${stream}.`));
    this.#prefixLength = this.#output.length;
  }

  write(delivery: Delivery, subject: Slice): void {
    const output = this.#output;
    const time = this.#timeOf(delivery);
    output.length = this.#prefixLength;
    output.slice(delivery.consumer);
    output.u8(DOT);
    output.digits(delivery.deliveries);
    output.u8(DOT);
    output.digits(delivery.message.sequence);
    output.u8(DOT);
    output.digits(delivery.consumerSequence);
    output.copy(time.region, 0, time.length);
    output.digits(delivery.pending);
    subject.set(output.region, 0, output.length);
  }

  lengthOf(delivery: Delivery): number {
    const { consumer, deliveries, message, consumerSequence, pending } = delivery;
    const counts = digitCount(deliveries) + digitCount(message.sequence) + digitCount(consumerSequence);
    const time = digitCount(message.timeMicros) + NANOS_PADDING.length;
    const dots = 5;
    return this.#prefixLength + consumer.length + counts + time + digitCount(pending) + dots;
  }

  /** With a dot on each side. */
  #timeOf({ message }: Delivery): ByteWriter {
    const time = this.#time;
    if (message.timeMicros === this.#timeMicros) return time;
    this.#timeMicros = message.timeMicros;
    time.reset();
    time.u8(DOT);
    time.digits(message.timeMicros);
    time.byteString(NANOS_PADDING);
    time.u8(DOT);
    return time;
  }
}

/** Where each token starts, and then where the one after the last would. */
const starts = new Int32Array(LONG_FORM_TOKENS + 1);

/** Says whether the subject, which starts with `ACK_PREFIX`, is well formed. */
export function readAckSubject(subject: Slice, stream: Slice, ack: Acknowledgement): boolean {
  const { region, end } = subject;
  const bytes = region.bytes;
  let count = 1;
  starts[0] = subject.start + ACK_PREFIX.length;
  for (let at = starts[0]; at < end && count < LONG_FORM_TOKENS; at++) if (bytes[at] === DOT) starts[count++] = at + 1;
  if (count !== TOKENS_AFTER_PREFIX && count !== LONG_FORM_TOKENS) return false;
  const first = count - TOKENS_AFTER_PREFIX;
  stream.set(region, starts[first], starts[first + 1] - 1);
  ack.consumer.set(region, starts[first + 1], starts[first + 2] - 1);
  ack.deliveries = numberAt(bytes, first + 2);
  ack.streamSequence = numberAt(bytes, first + 3);
  ack.consumerSequence = numberAt(bytes, first + 4);
  return ack.deliveries >= 0 && ack.streamSequence > 0 && ack.consumerSequence >= 0;
}

/** -1 unless the token is a safe integer. */
function numberAt(bytes: Buffer, token: number): number {
  let value = 0;
  for (let at = starts[token], end = starts[token + 1] - 1; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value <= Number.MAX_SAFE_INTEGER ? value : -1;
}
