import type { Socket } from "node:net";
import { filler, NUMBER_DIGITS } from "./payload.ts";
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
  #acksLength = 0;
  #asked = 0;
  #received = 0;

  constructor(pulling: Pulling) {
    this.#pulling = pulling;
    this.#filler = viewOf(filler(pulling.bodyBytes));
    this.#acks = Buffer.alloc(pulling.inFlight * MAX_ACK_BYTES);
    this.#acksView = viewOf(this.#acks);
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
    if (output.length > 0) socket.write(output);
    return this.#received < messages;
  }

  hear(frame: Frame): void {
    const { bytes, bodyStart, bodyEnd } = frame;
    const number = ++this.#received;
    const isRight =
      bodyEnd - bodyStart === this.#pulling.bodyBytes &&
      readNumber(bytes, bodyStart, bodyStart + NUMBER_DIGITS) === number &&
      holdsAt(frame, bodyStart + NUMBER_DIGITS, this.#filler);
    if (!isRight) {
      throw new Error(
        `delivery ${number} has another body, with ${bytes.toString("latin1", frame.replyStart, frame.replyEnd)}`,
      );
    }
    this.#addAck(frame);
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
