import { EMPTY_REGION, Region, sameBytes, Slice, type ByteString } from "../bytes.ts";
import type { Content } from "../message.ts";
import type { Properties } from "./properties.ts";
import { Malformed, WireReader, WireWriter } from "./wire.ts";

// A queue's message is an ordinary one, whose header block has what AMQP knows of it. The lines that a queue acts on come
// first, so that its leader decodes nothing.

/** Of every message of a queue. */
export const QUEUED_SUBJECT: Slice = Slice.ofText("amqp");
/** In base64 and with the keys, they must fit a header block. */
export const MAX_PROPERTY_BYTES: number = 32 * 1024;

/** Ten years, as in RabbitMQ. */
export const MAX_TTL_MS = 315_360_000_000;

const STATUS_LINE = "NATS/1.0\r\n";
const EXPIRATION = "Amqp-Expiration: ";
const PRIORITY = "Amqp-Priority: ";
const ENVELOPE = "Amqp-Envelope: ";
const BLOCK_END = "\r\n\r\n";
const [EXPIRATION_NAME, PRIORITY_NAME, ENVELOPE_NAME] = [EXPIRATION, PRIORITY, ENVELOPE].map((it) => Slice.ofText(it));
const CARRIAGE_RETURN = 0x0d;
const ZERO = 0x30;

export interface Envelope {
  exchange: ByteString;
  /** The routing key, then those of `CC` and `BCC`. */
  keys: ByteString[];
  /** As `readProperties` takes them. */
  properties: Buffer;
}

export function isExpiration(text: ByteString): boolean {
  return /^\d+$/.test(text) && Number(text) <= MAX_TTL_MS;
}

/** The expiration must be one. */
export function headerBlockOf(envelope: Envelope, { expiration, priority }: Properties, delayMs: number): ByteString {
  const writer = new WireWriter();
  writer.shortString(envelope.exchange);
  writer.u16(envelope.keys.length);
  for (const key of envelope.keys) writer.shortString(key);
  writer.output.bytes(envelope.properties);
  return (
    STATUS_LINE +
    (expiration === undefined ? "" : `${EXPIRATION}${expiration}\r\n`) +
    (priority ? `${PRIORITY}${priority}\r\n` : "") +
    (delayMs > 0 ? `Millrace-Delay: ${delayMs}ms\r\n` : "") +
    `${ENVELOPE}${writer.output.take().toString("base64")}${BLOCK_END}`
  );
}

/** For what reroutes a message, and so needs every key. Throws `Malformed` only for a message that no queue has stored. */
export function envelopeOf(message: Content): Envelope {
  const reader = new WireReader(Buffer.from(packedEnvelopeOf(message), "base64"));
  const exchange = reader.shortString();
  const keys: ByteString[] = [];
  for (let left = reader.u16(); left > 0; left--) keys.push(reader.shortString());
  if (keys.length === 0) throw new Malformed("it has no routing key");
  return { exchange, keys, properties: reader.rest() };
}

/** What a delivery needs of an envelope, as bytes that stay valid until the next `open`. */
export class EnvelopeView {
  /** Short strings, with their lengths in front. */
  readonly exchange: Slice = new Slice();
  readonly key: Slice = new Slice();
  readonly properties: Slice = new Slice();
  #region = EMPTY_REGION;

  /** Of a message that a queue has stored. */
  open(message: Content): this {
    const packed = packedEnvelopeOf(message);
    if (packed.length > this.#region.bytes.length) this.#region = Region.allocate(2 * packed.length);
    const region = this.#region;
    const { bytes, view } = region;
    const end = bytes.write(packed, 0, "base64");
    const countAt = this.exchange.set(region, 0, 1 + bytes[0]).end;
    let at = this.key.set(region, countAt + 2, countAt + 3 + bytes[countAt + 2]).end;
    for (let left = view.getUint16(countAt) - 1; left > 0; left--) at += 1 + bytes[at];
    if (at > end) throw new Malformed("it ends in the middle of a field");
    this.properties.set(region, at, end);
    return this;
  }

  route(): { exchange: ByteString; key: ByteString } {
    return { exchange: this.exchange.byteString().slice(1), key: this.key.byteString().slice(1) };
  }
}

function packedEnvelopeOf(message: Content): string {
  const { payload, headerLength } = message;
  const { bytes } = payload.region;
  const start = valueAt(message, ENVELOPE_NAME);
  if (start < 0) throw new Malformed("it has no envelope");
  const blockEnd = payload.start + headerLength;
  let end = start;
  while (end < blockEnd && bytes[end] !== CARRIAGE_RETURN) end++;
  return bytes.toString("latin1", start, end);
}

/** In milliseconds; Infinity if it has none. */
export function expirationOf(message: Content): number {
  return numberAt(message, EXPIRATION_NAME, Infinity);
}

export function priorityOf(message: Content): number {
  return numberAt(message, PRIORITY_NAME, 0);
}

export function bodyBytesOf({ payload, headerLength }: Content): number {
  return payload.length - headerLength;
}

function numberAt(message: Content, name: Slice, otherwise: number): number {
  const { bytes } = message.payload.region;
  let at = valueAt(message, name);
  if (at < 0) return otherwise;
  let value = 0;
  for (; bytes[at] !== CARRIAGE_RETURN; at++) value = value * 10 + bytes[at] - ZERO;
  return value;
}

/** -1 if there is no such line. */
function valueAt({ payload, headerLength }: Content, name: Slice): number {
  const { region } = payload;
  const end = payload.start + headerLength;
  for (let at = payload.start + STATUS_LINE.length; at + name.length < end; at += 2) {
    if (sameBytes(region, at, name.region, 0, name.length)) return at + name.length;
    if (sameBytes(region, at, ENVELOPE_NAME.region, 0, ENVELOPE_NAME.length)) break;
    while (at < end && region.bytes[at] !== CARRIAGE_RETURN) at++;
  }
  return -1;
}
