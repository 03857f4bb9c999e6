import type { AckKind } from "../model/requests.ts";
import { preconditionFailed } from "./errors.ts";
import type { Lease } from "./lease.ts";
import type { Subscription } from "./subscription.ts";

export interface Outstanding {
  lease: Lease;
  sequence: number;
  deliveries: number;
  /** Undefined after a get. */
  subscription: Subscription | undefined;
}

/** The deliveries that a channel's client has yet to answer, by their tags. */
export class Unsettled {
  readonly #byTag = new Map<number, Outstanding>();
  #lastTag = 0;
  /** None below it is outstanding. */
  #lowestTag = 1;

  /** Returns the next tag. A delivery that needs no answer only uses one up. */
  add(delivery: Outstanding | undefined): number {
    if (this.#byTag.size === 0) this.#lowestTag = this.#lastTag + 1;
    if (delivery) this.#byTag.set(this.#lastTag + 1, delivery);
    return ++this.#lastTag;
  }

  /** In order. With `multiple`, 0 stands for all. Throws if the tag is not outstanding. */
  take(tag: number, multiple: boolean): [tag: number, delivery: Outstanding][] {
    const named = this.#byTag.get(tag);
    if (!named && !(multiple && tag === 0)) throw preconditionFailed(`unknown delivery tag ${tag}`);
    if (named && !multiple) {
      this.#byTag.delete(tag);
      return [[tag, named]];
    }
    const taken: [number, Outstanding][] = [];
    for (; this.#lowestTag <= (tag || this.#lastTag); this.#lowestTag++) {
      const delivery = this.#byTag.get(this.#lowestTag);
      if (delivery && this.#byTag.delete(this.#lowestTag)) taken.push([this.#lowestTag, delivery]);
    }
    return taken;
  }

  /** Undoes `take`. */
  restore(taken: readonly [number, Outstanding][]): void {
    for (const [tag, delivery] of taken) {
      this.#byTag.set(tag, delivery);
      this.#lowestTag = Math.min(this.#lowestTag, tag);
    }
  }
}

export interface Settlement {
  taken: [tag: number, delivery: Outstanding][];
  kind: AckKind;
}
