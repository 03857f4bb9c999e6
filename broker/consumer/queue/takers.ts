import type { Grant, Subscriber } from "../../model/amqp/lease.ts";
import type { Slice } from "../../model/bytes.ts";

/** A subscriber without a limit counts as room for this many. */
const MAX_CREDIT = 4096;

/** A subscriber as its queue's leader has it. */
export interface Taker extends Subscriber {
  /** The key of its lease. */
  readonly lease: string;
  readonly address: Slice;
  sentMessages: number;
  sentBytes: number;
}

/** Decides whose turn it is: among those with room, of the highest priority, the one that has waited longest. */
export class Takers {
  readonly #singleActive: boolean;
  /** With a single active one, that is the first. */
  readonly #all: Taker[] = [];
  #waiting: Taker[] = [];

  constructor(singleActive: boolean) {
    this.#singleActive = singleActive;
  }

  get size(): number {
    return this.#all.length;
  }

  get next(): Taker | undefined {
    return this.#waiting[0];
  }

  /** How many messages could leave now, counted no further than `enough`. */
  credit(enough: number): number {
    let credit = 0;
    for (let at = 0; at < this.#waiting.length && credit < enough; at++) {
      credit += Math.min(this.#waiting[at].messages - this.#waiting[at].sentMessages, MAX_CREDIT);
    }
    return credit;
  }

  admits({ exclusive }: Subscriber): boolean {
    return this.size === 0 || (!exclusive && !this.#all[0].exclusive);
  }

  /** `wasActive` puts it first, for one that was being served under an earlier leader. */
  add(taker: Taker, wasActive: boolean): void {
    if (wasActive && this.#singleActive) this.#waiting = [];
    this.#all[wasActive ? "unshift" : "push"](taker);
    this.#offer(taker);
  }

  remove(taker: Taker): void {
    this.#all.splice(this.#all.indexOf(taker), 1);
    this.#withdraw(taker);
    if (this.#singleActive && this.size > 0 && this.#waiting.length === 0) this.#offer(this.#all[0]);
  }

  grant(taker: Taker, { messages, bytes }: Grant): void {
    const hadRoom = hasRoom(taker);
    taker.messages = messages;
    taker.bytes = bytes;
    if (!hadRoom) this.#offer(taker);
    else if (!hasRoom(taker)) this.#withdraw(taker);
  }

  /** To `next`. */
  sent(bytes: number): void {
    const taker = this.#waiting.shift() as Taker;
    taker.sentMessages++;
    taker.sentBytes += bytes;
    this.#offer(taker);
  }

  #offer(taker: Taker): void {
    if (!hasRoom(taker) || (this.#singleActive && taker !== this.#all[0])) return;
    const waiting = this.#waiting;
    let position = waiting.length;
    for (; position > 0 && waiting[position - 1].priority < taker.priority; position--) {
      waiting[position] = waiting[position - 1];
    }
    waiting[position] = taker;
  }

  #withdraw(taker: Taker): void {
    this.#waiting = this.#waiting.filter((each) => each !== taker);
  }
}

function hasRoom({ messages, bytes, sentMessages, sentBytes }: Taker): boolean {
  return sentMessages < messages && sentBytes < bytes;
}
