import { Slice, type ByteString } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import type { Gate } from "../routing/gate.ts";
import type { Publisher, SubjectSpace } from "../routing/subject-space.ts";

/** Sends the deliveries that another stream stores, and lets that stream slow them as it would a client. */
export class Captures implements Publisher {
  readonly secondHand = true;
  readonly #space: SubjectSpace;
  /** Only while they are closed. */
  readonly #gates = new Map<ByteString, Gate>();
  #target = new Slice();

  constructor(space: SubjectSpace) {
    this.#space = space;
  }

  deliver(target: Slice, message: Message): void {
    this.#target = target;
    this.#space.deliverToAll(target, message, this);
  }

  waitFor(gate: Gate): void {
    const target = this.#target.byteString();
    if (this.#gates.has(target)) return;
    this.#gates.set(target, gate);
    gate.whenOpen(() => this.#gates.delete(target));
  }

  isBacklogged(target: Slice, cleared: () => void): boolean {
    const gate = this.#gates.size > 0 ? this.#gates.get(target.byteString()) : undefined;
    gate?.whenOpen(cleared);
    return gate !== undefined;
  }
}
