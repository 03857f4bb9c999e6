import type { Socket } from "node:net";
import { ClientFailure } from "../client/failures.ts";
import { Region } from "../model/bytes.ts";
import { NUMBER_DIGITS, readNumber, writeNumber } from "./digits.ts";
import type { Frame } from "./frame.ts";
import type { Lead } from "./lead.ts";
import { Stopwatch, type Meter } from "./meter.ts";
import type { Keys, Payload } from "./payload.ts";
import { Replies } from "./replies.ts";
import { Tally } from "./tally.ts";
import type { Talker } from "./wire.ts";

/** One ack in this many asks for a confirmation. Only that counts them, so a broker gains nothing by putting acks off. */
const CONFIRMED_EVERY = 256;
const PLAIN_ACK = new Region(Buffer.from(" 0\r\n\r\n"));

export interface Pulls {
  stream: string;
  consumer: string;
  /** The connection is subscribed to the tokens below it. */
  inbox: string;
  payload: Payload;
  meter: Meter;
  /** Asked for and not yet received, in two pulls of half as many. */
  inFlight: number;
  /** The size of the backlog, or the publisher that is followed. */
  source: number | Lead;
  acks: boolean;
  /** Expects each key's messages in order and one at a time, in place of the stream's order. */
  orderedBy?: Keys;
}

/**
 * Reads a stream from its start, checking every byte and the order. The latency is from the publish to the delivery if
 * it follows a publisher, and else from an ack to its confirmation.
 */
export class Puller implements Talker {
  received = 0;
  readonly #pulls: Pulls;
  readonly #lead: Lead | undefined;
  readonly #replies = new Replies();
  readonly #confirmedAck: Region;
  readonly #confirmations = new Tally(0);
  readonly #stopwatch: Stopwatch;
  readonly #turns: KeyTurns | undefined;
  #asked = 0;
  #counted = 0;

  constructor(pulls: Pulls) {
    this.#pulls = pulls;
    this.#lead = typeof pulls.source === "number" ? undefined : pulls.source;
    this.#confirmedAck = new Region(Buffer.from(` ${pulls.inbox}.${"0".repeat(NUMBER_DIGITS)} 0\r\n\r\n`));
    this.#stopwatch = new Stopwatch(pulls.meter, CONFIRMED_EVERY, 1);
    this.#turns = pulls.orderedBy && new KeyTurns(pulls.orderedBy);
  }

  speak(socket: Socket): boolean {
    const { meter, source, acks } = this.#pulls;
    const isSettled = !acks || this.#confirmations.floor === Math.floor(this.received / CONFIRMED_EVERY);
    const available = typeof source !== "number" ? source.total : meter.isOver ? this.#asked : source;
    const isDone = isSettled && this.received >= available;
    const counted = isDone || !acks ? this.received : this.#confirmations.floor * CONFIRMED_EVERY;
    meter.add(counted - this.#counted);
    this.#counted = counted;
    this.#pull(available);
    this.#replies.flush(socket);
    this.#turns?.endRead();
    this.#lead?.arrived(0, this.received);
    return !isDone;
  }

  hear(frame: Frame): void {
    if (frame.replyStart === frame.replyEnd) return this.#hearConfirmation(frame);
    const number = this.#pulls.payload.numberIn(frame);
    const received = ++this.received;
    if (received > this.#asked || !(this.#turns ? this.#turns.take(number) : number === received)) {
      throw new ClientFailure(`Delivery ${received} is damaged, repeated or out of turn: ${frame.quote()}.`);
    }
    this.#lead?.stopwatch.stop(number);
    if (!this.#pulls.acks) return;
    if (received % CONFIRMED_EVERY !== 0) return this.#replies.addReply(frame, PLAIN_ACK);
    const turn = received / CONFIRMED_EVERY;
    writeNumber(this.#confirmedAck.view, this.#pulls.inbox.length + 2, turn);
    this.#replies.addReply(frame, this.#confirmedAck);
    if (!this.#lead) this.#stopwatch.start(turn, turn);
  }

  awaited(): string {
    const isConfirming = this.#pulls.acks && (this.#confirmations.floor + 1) * CONFIRMED_EVERY <= this.received;
    return isConfirming ? "the confirmation of an ack" : `delivery ${this.received + 1}`;
  }

  #hearConfirmation(frame: Frame): void {
    const turn = readNumber(frame.bytes, frame.subjectEnd - NUMBER_DIGITS, frame.subjectEnd);
    if (frame.bodyEnd > frame.bodyStart || turn * CONFIRMED_EVERY > this.received || !this.#confirmations.add(turn)) {
      throw new ClientFailure(`An ack got a wrong reply: ${frame.quote()}.`);
    }
    this.#stopwatch.stop(turn);
  }

  #pull(available: number): void {
    const { stream, consumer, inbox, inFlight } = this.#pulls;
    const half = Math.ceil(inFlight / 2);
    while (this.#asked < available && this.#asked - this.received + half <= inFlight) {
      const batch = Math.min(half, available - this.#asked);
      const body = `{"batch":${batch}}`;
      const pull = `PUB $JS.API.CONSUMER.MSG.NEXT.${stream}.${consumer} ${inbox}.pull ${body.length}\r\n${body}\r\n`;
      this.#replies.add(new Region(Buffer.from(pull)), 0, pull.length);
      this.#asked += batch;
    }
  }
}

/** Acks leave after each read, so two messages of a key in one read were in flight together. */
class KeyTurns {
  readonly #keys: Keys;
  readonly #lastNumbers: Float64Array;
  readonly #lastReads: Float64Array;
  #read = 1;

  constructor(keys: Keys) {
    this.#keys = keys;
    this.#lastNumbers = new Float64Array(keys.count);
    this.#lastReads = new Float64Array(keys.count);
  }

  take(number: number): boolean {
    const key = this.#keys.of(number);
    const isNext = number > this.#lastNumbers[key] && this.#read > this.#lastReads[key];
    this.#lastNumbers[key] = number;
    this.#lastReads[key] = this.#read;
    return isNext;
  }

  endRead(): void {
    this.#read++;
  }
}
