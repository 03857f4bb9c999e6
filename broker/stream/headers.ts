import { sameBytes, Slice, type ByteString } from "../model/bytes.ts";
import { headerTextOf, type Content } from "../model/message.ts";

const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const SPACE = 0x20;
const TAB = 0x09;
const RESERVED = Slice.ofText("Nats-");
const MESSAGE_ID = Slice.ofText("Nats-Msg-Id:");
const DELAY = Slice.ofText("Millrace-Delay:");

/**
 * Points `id` at the message id, and `delay` at the rest of the line of `Millrace-Delay`. Each is empty if there is none.
 * Returns whether any other header has a meaning to a stream.
 */
export function scanHeaders(payload: Slice, headerLength: number, id: Slice, delay?: Slice): boolean {
  const { region } = payload;
  const bytes = region.bytes;
  const limit = payload.start + headerLength;
  let others = false;
  id.set(region, payload.start, payload.start);
  delay?.clear();
  for (let start = payload.start, end = start; start < limit; start = ++end) {
    while (end < limit && bytes[end] !== LINE_FEED) end++;
    if (delay?.length === 0 && end - start > DELAY.length && sameBytes(region, start, DELAY.region, 0, DELAY.length))
      delay.set(region, start + DELAY.length, end);
    if (end - start < RESERVED.length || !sameBytes(region, start, RESERVED.region, 0, RESERVED.length)) continue;
    if (end - start < MESSAGE_ID.length || !sameBytes(region, start, MESSAGE_ID.region, 0, MESSAGE_ID.length)) {
      others = true;
    } else if (id.length === 0) {
      let valueStart = start + MESSAGE_ID.length;
      while (valueStart < end && (bytes[valueStart] === SPACE || bytes[valueStart] === TAB)) valueStart++;
      id.set(region, valueStart, Math.max(valueStart, bytes[end - 1] === CARRIAGE_RETURN ? end - 1 : end));
    }
  }
  return others;
}

/** The conditions that a publish may set. */
export const ExpectedHeader = {
  stream: "Nats-Expected-Stream",
  id: "Nats-Expected-Last-Msg-Id",
  sequence: "Nats-Expected-Last-Sequence",
  subjectSequence: "Nats-Expected-Last-Subject-Sequence",
  subject: "Nats-Expected-Last-Subject-Sequence-Subject",
} as const;

export function headersOf(message: Content): Headers {
  return new Headers(headerTextOf(message));
}

/** A header block as text. Names are case-sensitive, and the first of a name counts. */
export class Headers {
  block: ByteString;
  readonly #values = new Map<string, ByteString>();

  constructor(block: ByteString) {
    this.block = block;
    for (const line of block.split("\r\n").slice(1)) {
      const colon = line.indexOf(":");
      const name = line.slice(0, colon);
      if (colon > 0 && !this.#values.has(name)) this.#values.set(name, line.slice(colon + 1).trimStart());
    }
  }

  /** Whether the message only tells that others have gone. */
  get isMarker(): boolean {
    return this.get("Nats-Marker-Reason") !== "" || this.get("KV-Operation") === "PURGE";
  }

  /** Without the first, which names the version. */
  get lines(): ByteString[] {
    return this.block.split("\r\n").slice(1).filter(Boolean);
  }

  /** Empty if it is missing. */
  get(name: string): ByteString {
    return this.#values.get(name) ?? "";
  }

  /** -1 for what is not a whole number, which then equals no sequence. */
  sequence(name: string): number | undefined {
    const text = this.get(name);
    if (text === "") return undefined;
    return /^\d{1,16}$/.test(text) ? Number(text) : -1;
  }

  /** An empty value removes the header. */
  set(name: string, value: ByteString): void {
    const lines = this.block.split("\r\n").filter((line) => line !== "" && !line.startsWith(`${name}:`));
    if (value !== "") lines.push(`${name}: ${value}`);
    this.block = lines.length > 1 ? [...lines, "", ""].join("\r\n") : "";
    this.#values.set(name, value);
  }
}
