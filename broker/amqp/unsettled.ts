import type { AckKind } from "../model/requests.ts";
import { preconditionFailed } from "./errors.ts";
import type { Lease } from "./lease.ts";
import type { Subscription } from "./subscription.ts";

export interface Outstanding {
  lease: Lease;
  sequence: number;
  /** Undefined after a get. */
  subscription: Subscription | undefined;
}

/** The deliveries that a channel's client has yet to answer, by their tags. */
export class Unsettled {
  #byTag = new Map<number, Outstanding>();
  #lastTag = 0;

  /** Returns the next tag. A delivery that needs no answer only uses one up. */
  add(delivery: Outstanding | undefined): number {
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
    for (const entry of this.#byTag) {
      if (tag > 0 && entry[0] > tag) break;
      taken.push(entry);
      this.#byTag.delete(entry[0]);
    }
    return taken;
  }

  /** Undoes `take`. */
  restore(taken: readonly [number, Outstanding][]): void {
    if (taken.length > 0) this.#byTag = new Map([...taken, ...this.#byTag].sort(([left], [right]) => left - right));
  }
}

export interface Settlement {
  taken: [tag: number, delivery: Outstanding][];
  kind: AckKind;
}
