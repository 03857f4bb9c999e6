import type { Socket } from "node:net";
import { Region } from "../model/bytes.ts";
import { KEY_DIGITS, NUMBER_DIGITS, writeKey, writeNumber } from "./digits.ts";
import type { Keys, Payload } from "./payload.ts";

/** Marks, in a template's text, the place of the message's number and of its key. */
export const NUMBER = "\x01".repeat(NUMBER_DIGITS);
export const KEY = "\x02".repeat(KEY_DIGITS);

export interface Template {
  subject: string;
  reply?: string;
  /** One line, such as `Name: value`. */
  header?: string;
  body: string;
  /** Needed if `KEY` is used. */
  keys?: Keys;
}

export function numberedBody(payload: Payload): string {
  return NUMBER + payload.filler;
}

/** The key stands for the number, so that a reader can tell whose value it is. */
export function keyedBody(payload: Payload): string {
  return KEY.padStart(NUMBER_DIGITS, "0") + payload.filler;
}

/**
 * Prepared PUB frames, of which only the digits change. The caller keeps at most `window` unanswered. There is room for
 * twice as many, so a batch is always in one piece and never overwrites what the socket has yet to send.
 */
export class Outbox {
  readonly #ring: Region;
  readonly #frameBytes: number;
  readonly #numberPlaces: Int32Array;
  readonly #keyPlaces: Int32Array;
  readonly #keys: Keys | undefined;
  #position = 0;

  constructor({ subject, reply, header, body, keys }: Template, window: number) {
    const headers = header ? `NATS/1.0\r\n${header}\r\n\r\n` : "";
    const route = reply ? `${subject} ${reply}` : subject;
    const line = header ? `HPUB ${route} ${headers.length}` : `PUB ${route}`;
    const text = `${line} ${headers.length + body.length}\r\n${headers}${body}\r\n`;
    const placesOf = (mark: string): Int32Array => Int32Array.from(text.matchAll(RegExp(mark, "g")), (at) => at.index);
    this.#ring = new Region(Buffer.alloc(2 * window * text.length, text, "latin1"));
    this.#frameBytes = text.length;
    this.#numberPlaces = placesOf(NUMBER);
    this.#keyPlaces = placesOf(KEY);
    this.#keys = keys;
  }

  /** Writes the messages from `first` to `last` at once. */
  send(socket: Socket, first: number, last: number): void {
    const { bytes, view } = this.#ring;
    const numberPlaces = this.#numberPlaces;
    const keyPlaces = this.#keyPlaces;
    const start = this.#position + (last - first + 1) * this.#frameBytes > bytes.length ? 0 : this.#position;
    let at = start;
    for (let number = first; number <= last; number++, at += this.#frameBytes) {
      for (let place = 0; place < numberPlaces.length; place++) writeNumber(view, at + numberPlaces[place], number);
      for (let place = 0; place < keyPlaces.length; place++)
        writeKey(view, at + keyPlaces[place], this.#keys!.of(number));
    }
    this.#position = at;
    socket.write(bytes.subarray(start, at));
  }
}
