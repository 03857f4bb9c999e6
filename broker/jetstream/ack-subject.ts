import { ByteWriter, digitCount } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import type { Delivery } from "../model/outputs.ts";
import type { Acknowledgement } from "../model/requests.ts";
import { countTokens } from "../model/token-count.ts";

// $JS.ACK.stream.consumer.deliveries.streamSequence.consumerSequence.storedAtNanos.pending

export const ACK_PREFIX = "$JS.ACK.";

const DOT = 0x2e;
const ZERO = 0x30;
const TOKENS_AFTER_PREFIX = 7;
/** The longer form has a domain and an account's hash first, and may have more at its end. */
const LONG_FORM_TOKENS = 9;
const NANOS_PADDING = "000";
const NANOS_PADDING_AND_DOT = Buffer.from(`${NANOS_PADDING}.`).readUInt32LE();

/** Writes the reply subjects of one stream's deliveries. Each is lent until the next. */
export class AckSubjectWriter {
  readonly #output = new ByteWriter();
  readonly #prefixLength: number;

  constructor(stream: string) {
    this.#output.bytes(Buffer.from(`${ACK_PREFIX}${stream}.`));
    this.#prefixLength = this.#output.length;
  }

  write(delivery: Delivery, subject: Slice): void {
    const output = this.#output;
    output.length = this.#prefixLength;
    output.slice(delivery.consumer);
    output.u8(DOT);
    output.digits(delivery.deliveries);
    output.u8(DOT);
    output.digits(delivery.message.sequence);
    output.u8(DOT);
    output.digits(delivery.consumerSequence);
    output.u8(DOT);
    output.digits(delivery.message.timeMicros);
    output.u32(NANOS_PADDING_AND_DOT);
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
}

/** Says whether the subject, which starts with `ACK_PREFIX`, is well formed. */
export function readAckSubject({ region, start, end }: Slice, stream: Slice, ack: Acknowledgement): boolean {
  const { bytes } = region;
  let at = start + ACK_PREFIX.length;
  const count = countTokens(region, at, end);
  if (count >= LONG_FORM_TOKENS) at = endOfToken(bytes, endOfToken(bytes, at) + 1) + 1;
  else if (count !== TOKENS_AFTER_PREFIX) return false;

  at = stream.set(region, at, endOfToken(bytes, at)).end + 1;
  at = ack.consumer.set(region, at, endOfToken(bytes, at)).end + 1;
  for (let field = 0; field < 3; field++, at++) {
    let value = 0;
    for (; bytes[at] !== DOT; at++) {
      const digit = bytes[at] - ZERO;
      if (digit < 0 || digit > 9) return false;
      value = value * 10 + digit;
    }
    if (value > Number.MAX_SAFE_INTEGER) return false;
    if (field === 0) ack.deliveries = value;
    else if (field === 1) ack.streamSequence = value;
    else ack.consumerSequence = value;
  }
  return ack.streamSequence > 0;
}

/** A dot must follow. */
function endOfToken(bytes: Buffer, start: number): number {
  let at = start;
  while (bytes[at] !== DOT) at++;
  return at;
}
