import type { Socket } from "node:net";
import { filler, keyOf, NUMBER_DIGITS } from "./payload.ts";
import { converse, holdsAt, readNumber, viewOf, type Frame, type Talker } from "./wire.ts";

const INBOX = "pulled";
/** Room for the ack of one message. */
const MAX_ACK_BYTES = 256;
const PUB = Buffer.from("PUB ").readInt32BE();
const EMPTY_BODY = Buffer.from(" 0\r\n\r\n");

export interface Pulling {
  stream: string;
  consumer: string;
  messages: number;
  bodyBytes: number;
  /** Asked for and not yet received, in two pulls of half as many. */
  inFlight: number;
  keys?: number;
  /** Expects each key's messages in order and one at a time, in place of the stream's order. */
  ordered?: boolean;
}

/** Reads what `publishAll` stored, checking every byte and the order, and acks each message. */
export function pullAll(port: number, pulling: Pulling): Promise<void> {
  return converse(port, INBOX, new Puller(pulling));
}

class Puller implements Talker {
  readonly #pulling: Pulling;
  readonly #filler: DataView;
  readonly #acks: Buffer;
  readonly #acksView: DataView;
  /** For each key, the number of its last message, and the read that brought it. */
  readonly #lastOfKey: Uint32Array;
  readonly #readOfKey: Uint32Array;
  #reads = 1;
  #acksLength = 0;
  #asked = 0;
  #received = 0;

  constructor(pulling: Pulling) {
    this.#pulling = pulling;
    this.#filler = viewOf(filler(pulling.bodyBytes));
    this.#acks = Buffer.alloc(pulling.inFlight * MAX_ACK_BYTES);
    this.#acksView = viewOf(this.#acks);
    this.#lastOfKey = new Uint32Array(pulling.keys ?? 0);
    this.#readOfKey = new Uint32Array(pulling.keys ?? 0);
  }

  speak(socket: Socket): boolean {
    const { stream, consumer, messages, inFlight } = this.#pulling;
    const fullBatch = Math.ceil(inFlight / 2);
    let pulls = "";
    while (this.#asked < messages && this.#asked - this.#received + fullBatch <= inFlight) {
      const batch = Math.min(fullBatch, messages - this.#asked);
      const request = JSON.stringify({ batch });
      pulls += `PUB $JS.API.CONSUMER.MSG.NEXT.${stream}.${consumer} ${INBOX} ${request.length}\r\n${request}\r\n`;
      this.#asked += batch;
    }
    const output = Buffer.concat([this.#acks.subarray(0, this.#acksLength), Buffer.from(pulls)]);
    this.#acksLength = 0;
    this.#reads++;
    if (output.length > 0) socket.write(output);
    return this.#received < messages;
  }

  hear(frame: Frame): void {
    const { bytes, bodyStart, bodyEnd } = frame;
    const number = readNumber(bytes, bodyStart, bodyStart + NUMBER_DIGITS);
    this.#received++;
    const isRight =
      bodyEnd - bodyStart === this.#pulling.bodyBytes &&
      (this.#pulling.ordered ? this.#takeTurn(number) : number === this.#received) &&
      holdsAt(frame, bodyStart + NUMBER_DIGITS, this.#filler);
    if (!isRight) {
      throw new Error(
        `delivery ${this.#received} has another body, with ${bytes.toString("latin1", frame.replyStart, frame.replyEnd)}`,
      );
    }
    this.#addAck(frame);
  }

  /** Acks leave after each read, so two messages of a key in one read were in flight together. */
  #takeTurn(number: number): boolean {
    const key = keyOf(number, this.#lastOfKey.length);
    const isNext = number > this.#lastOfKey[key] && this.#reads > this.#readOfKey[key];
    this.#lastOfKey[key] = number;
    this.#readOfKey[key] = this.#reads;
    return isNext;
  }

  #addAck({ view, replyStart, replyEnd }: Frame): void {
    const acks = this.#acksView;
    acks.setInt32(this.#acksLength, PUB);
    const start = this.#acksLength + 4;
    const length = replyEnd - replyStart;
    // The last word may run past the subject; the empty body overwrites that.
    for (let at = 0; at < length; at += 4) acks.setInt32(start + at, view.getInt32(replyStart + at));
    for (let at = 0; at < EMPTY_BODY.length; at++) acks.setUint8(start + length + at, EMPTY_BODY[at]);
    this.#acksLength = start + length + EMPTY_BODY.length;
  }
}
