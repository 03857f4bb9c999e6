import type { Socket } from "node:net";
import { ClientFailure } from "../client/failures.ts";
import { Region } from "../model/bytes.ts";
import { readNumber } from "./digits.ts";
import type { Frame } from "./frame.ts";
import type { Lead } from "./lead.ts";
import type { Meter } from "./meter.ts";
import type { Outbox } from "./outbox.ts";
import type { Keys, Payload } from "./payload.ts";
import { Replies } from "./replies.ts";
import type { Talker } from "./wire.ts";

/** Publishes without replies, as far ahead as the lead allows. */
export class Sender implements Talker {
  readonly #outbox: Outbox;
  readonly #lead: Lead;
  readonly #meter: Meter;
  readonly #messages: number;
  #sent = 0;

  constructor(outbox: Outbox, lead: Lead, meter: Meter, messages: number) {
    this.#outbox = outbox;
    this.#lead = lead;
    this.#meter = meter;
    this.#messages = messages;
  }

  speak(socket: Socket): boolean {
    if (this.#meter.isOver) return false;
    const through = Math.min(this.#lead.limit, this.#messages);
    if (through > this.#sent) {
      this.#lead.sent(this.#sent + 1, through);
      this.#outbox.send(socket, this.#sent + 1, through);
      this.#sent = through;
    }
    return this.#sent < this.#messages;
  }

  hear(frame: Frame): void {
    throw new ClientFailure(`The publisher was sent ${frame.quote()}.`);
  }

  awaited(): string {
    return "messages to reach their subscribers";
  }
}

export interface Subscribing {
  /** Among the lead's receivers. */
  position: number;
  lead: Lead;
  meter: Meter;
  payload: Payload;
  /** If set, each message must come by the subscription whose sid is its key. */
  keys?: Keys;
}

/** Demands every message once, whole and in order. */
export class Subscriber implements Talker {
  readonly #subscribing: Subscribing;
  #received = 0;
  #counted = 0;

  constructor(subscribing: Subscribing) {
    this.#subscribing = subscribing;
  }

  speak(): boolean {
    const { position, lead, meter } = this.#subscribing;
    meter.add(this.#received - this.#counted);
    this.#counted = this.#received;
    lead.arrived(position, this.#received);
    return this.#received < lead.total;
  }

  hear(frame: Frame): void {
    const { lead, payload, keys } = this.#subscribing;
    const number = ++this.#received;
    const sid = readNumber(frame.bytes, frame.subjectEnd + 1, frame.sidEnd);
    if (payload.numberIn(frame) !== number || sid !== (keys ? keys.of(number) : 0)) {
      throw new ClientFailure(`Delivery ${number} is damaged, repeated or out of turn: ${frame.quote()}.`);
    }
    lead.stopwatch.stop(number);
  }

  awaited(): string {
    return `delivery ${this.#received + 1}`;
  }
}

/** Answers each request with its own body, which the requester checks. */
export class Echo implements Talker {
  isNeeded = true;
  readonly #replies = new Replies();
  readonly #size: Region;

  constructor(payload: Payload) {
    this.#size = new Region(Buffer.from(` ${payload.bytes}\r\n`));
  }

  speak(socket: Socket): boolean {
    this.#replies.flush(socket);
    return this.isNeeded;
  }

  hear(frame: Frame): void {
    this.#replies.addReply(frame, this.#size);
    this.#replies.add(frame, frame.bodyStart, frame.bodyEnd + 2);
  }

  awaited(): string {
    return "a request to reach its responder";
  }
}
