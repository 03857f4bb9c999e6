import { ByteWriter } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import { Message } from "../model/message.ts";
import type { Gate } from "./gate.ts";
import { keep, type DistantUser, type Publisher } from "./subject-space.ts";

type UserOf = (passage: Passage) => DistantUser;

/** A message goes through no more imports than this. */
const MAX_HOPS = 8;

/** One message on its way into another account, where this stands for its publisher. Instances are reused. */
export class Passage implements Publisher {
  readonly secondHand = true;
  readonly message: Message = new Message();
  readonly target: Slice = new Slice();
  readonly standsFor: DistantUser | undefined;
  origin: Publisher | undefined;
  #hops = 0;
  readonly #targetBytes = new ByteWriter();
  readonly #userOf: UserOf | undefined;

  constructor(userOf?: UserOf) {
    this.#userOf = userOf;
    this.standsFor = userOf?.(this);
  }

  /** False if the message has come too far. A subject that is not the target, as in a consumer's delivery, stays. */
  begin(target: Slice, renamed: Slice, message: Message, origin: Publisher | undefined): boolean {
    const { subject, reply, payload } = this.message;
    this.origin = origin;
    this.#hops = origin instanceof Passage ? origin.#hops + 1 : 1;
    this.#targetBytes.reset();
    this.#targetBytes.slice(renamed);
    this.target.set(this.#targetBytes.region, 0, renamed.length);
    const shown = message.subject.equals(target) ? this.target : message.subject;
    subject.pointAt(shown);
    reply.pointAt(message.reply);
    payload.pointAt(message.payload);
    this.message.headerLength = message.headerLength;
    return this.#hops <= MAX_HOPS;
  }

  /** Lets go of the buffers and the connection. */
  end(): this {
    this.origin = undefined;
    this.message.subject.clear();
    this.message.reply.clear();
    this.message.payload.clear();
    return this;
  }

  kept(): Publisher {
    const copy = new Passage(this.#userOf);
    copy.origin = keep(this.origin);
    copy.#hops = this.#hops;
    return copy;
  }

  waitFor(gate: Gate): void {
    this.origin?.waitFor(gate);
  }
}
