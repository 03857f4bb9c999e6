import type { Socket } from "node:net";
import { filler, KEY_DIGITS, keyOf, NUMBER_DIGITS } from "./payload.ts";
import { converse, digitsStart, holdsAt, readNumber, viewOf, writeNumber, type Frame, type Talker } from "./wire.ts";

/** One latency in this many is kept. It is prime, so that it does not fall in step with a window. */
const LATENCY_STRIDE = 17;

export interface Publishing {
  stream: string;
  subject: string;
  messages: number;
  bodyBytes: number;
  inFlight: number;
  /** Adds a token with one of this many values to the subject. */
  keys?: number;
  /** One line, such as `Name: value`. */
  header?: string;
}

/** Fills an empty stream, checking that every ack names it and the next sequence. Returns a sample of latencies in ms. */
export async function publishAll(port: number, publishing: Publishing): Promise<number[]> {
  const publisher = new Publisher(publishing);
  await converse(port, "ack.*", publisher);
  return publisher.latenciesMs;
}

class Publisher implements Talker {
  readonly latenciesMs: number[] = [];
  readonly #publishing: Publishing;
  readonly #template: Buffer;
  /** Where the key ends in the template, and the number in its reply subject and in its body. */
  readonly #numberEnds: [number, number, number];
  readonly #sentAtMs: Float64Array;
  /** What the first ack had before its sequence. */
  #ackStart: DataView | undefined;
  #sent = 0;
  #acked = 0;

  constructor(publishing: Publishing) {
    const zeros = "0".repeat(NUMBER_DIGITS);
    const { subject, keys, header, bodyBytes } = publishing;
    const block = header ? `NATS/1.0\r\n${header}\r\n\r\n` : "";
    const sizes = header ? `${block.length} ${block.length + bodyBytes}` : bodyBytes;
    const throughKey = `${header ? "HPUB" : "PUB"} ${subject}${keys ? `.${"0".repeat(KEY_DIGITS)}` : ""}`;
    const throughReply = `${throughKey} ack.${zeros}`;
    const throughNumber = `${throughReply} ${sizes}\r\n${block}${zeros}`;
    this.#publishing = publishing;
    this.#template = Buffer.concat([Buffer.from(throughNumber), filler(bodyBytes), Buffer.from("\r\n")]);
    this.#numberEnds = [throughKey.length, throughReply.length, throughNumber.length];
    this.#sentAtMs = new Float64Array(publishing.inFlight);
  }

  speak(socket: Socket): boolean {
    const { messages, inFlight, keys } = this.#publishing;
    const count = Math.min(this.#acked + inFlight, messages) - this.#sent;
    if (count === 0) return this.#acked < messages;
    const [keyEnd, replyEnd, numberEnd] = this.#numberEnds;
    const frames = Buffer.allocUnsafe(count * this.#template.length).fill(this.#template);
    const now = performance.now();
    for (let at = 0; at < frames.length; at += this.#template.length) {
      const number = ++this.#sent;
      if (keys) writeNumber(frames, at + keyEnd, keyOf(number, keys));
      writeNumber(frames, at + replyEnd, number);
      writeNumber(frames, at + numberEnd, number);
      this.#sentAtMs[number % inFlight] = now;
    }
    socket.write(frames);
    return true;
  }

  hear(frame: Frame): void {
    const { bytes, subjectEnd, bodyStart, bodyEnd } = frame;
    const number = ++this.#acked;
    const sequenceStart = digitsStart(bytes, bodyEnd - 1);
    this.#ackStart ??= this.#learnAckStart(frame, sequenceStart);
    const isRight =
      readNumber(bytes, subjectEnd - NUMBER_DIGITS, subjectEnd) === number &&
      sequenceStart - bodyStart === this.#ackStart.byteLength &&
      holdsAt(frame, bodyStart, this.#ackStart) &&
      readNumber(bytes, sequenceStart, bodyEnd - 1) === number;
    if (!isRight) this.#refuse(frame);
    if (number % LATENCY_STRIDE !== 0) return;
    this.latenciesMs.push(performance.now() - this.#sentAtMs[number % this.#sentAtMs.length]);
  }

  #learnAckStart(frame: Frame, sequenceStart: number): DataView {
    const ack = JSON.parse(frame.bytes.toString("utf8", frame.bodyStart, frame.bodyEnd));
    if (ack.error || ack.stream !== this.#publishing.stream || ack.seq !== 1) this.#refuse(frame);
    return viewOf(Buffer.from(frame.bytes.subarray(frame.bodyStart, sequenceStart)));
  }

  #refuse({ bytes, bodyStart, bodyEnd }: Frame): never {
    throw new Error(`message ${this.#acked} was answered with ${bytes.toString("utf8", bodyStart, bodyEnd)}`);
  }
}
