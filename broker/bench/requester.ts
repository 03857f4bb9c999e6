import type { Socket } from "node:net";
import { ClientFailure } from "../client/failures.ts";
import { NUMBER_DIGITS, readNumber } from "./digits.ts";
import type { Frame } from "./frame.ts";
import { Stopwatch, type Meter } from "./meter.ts";
import { NUMBER, Outbox, type Template } from "./outbox.ts";
import { Tally } from "./tally.ts";
import type { Talker } from "./wire.ts";

export interface Judge {
  isRight(reply: Frame, number: number): boolean;
}

/** Holds a sender back, for a receiver that is to keep up. */
export interface Pace {
  /** The highest number that may be sent. */
  readonly limit: number;
  sent(first: number, last: number): void;
}

export interface Requests {
  template: Omit<Template, "reply">;
  /** The connection is subscribed to the tokens below it. */
  inbox: string;
  judge: Judge;
  meter: Meter;
  inFlight: number;
  /** The numbers begin above this one. */
  after?: number;
  messages?: number;
  pace?: Pace;
}

/** Keeps a window of numbered requests full, and demands one right reply to each. */
export class Requester implements Talker {
  readonly #requests: Requests;
  readonly #judge: Judge;
  readonly #outbox: Outbox;
  readonly #stopwatch: Stopwatch;
  readonly #answers: Tally;
  readonly #last: number;
  #sent: number;
  #answered: number;
  #counted: number;

  constructor(requests: Requests) {
    const { template, inbox, meter, inFlight, after = 0, messages = Infinity } = requests;
    this.#requests = requests;
    this.#judge = requests.judge;
    this.#outbox = new Outbox({ ...template, reply: `${inbox}.${NUMBER}` }, inFlight);
    this.#stopwatch = new Stopwatch(meter, inFlight);
    this.#answers = new Tally(after);
    this.#last = after + messages;
    this.#sent = this.#answered = this.#counted = after;
  }

  get answered(): number {
    return this.#answered - (this.#requests.after ?? 0);
  }

  speak(socket: Socket): boolean {
    const { meter, inFlight, pace } = this.#requests;
    meter.add(this.#answered - this.#counted);
    this.#counted = this.#answered;
    const last = meter.isOver ? this.#sent : this.#last;
    const through = Math.min(this.#answered + inFlight, last, pace?.limit ?? last);
    if (through > this.#sent) {
      this.#stopwatch.start(this.#sent + 1, through);
      pace?.sent(this.#sent + 1, through);
      this.#outbox.send(socket, this.#sent + 1, through);
      this.#sent = through;
    }
    return this.#answered < last;
  }

  hear(frame: Frame): void {
    const number = readNumber(frame.bytes, frame.subjectEnd - NUMBER_DIGITS, frame.subjectEnd);
    if (number > this.#sent || !this.#answers.add(number)) {
      const due = this.#answered < this.#sent ? this.awaited() : "nothing";
      throw new ClientFailure(`A reply came twice or unasked, while ${due} was due: ${frame.quote()}.`);
    }
    if (!this.#judge.isRight(frame, number)) {
      throw new ClientFailure(`Message ${number} got a wrong reply: ${frame.quote()}.`);
    }
    this.#answered++;
    this.#stopwatch.stop(number);
  }

  awaited(): string {
    return `the reply to message ${this.#answers.floor + 1}`;
  }
}
