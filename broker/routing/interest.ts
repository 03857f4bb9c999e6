import type { ByteString } from "../model/bytes.ts";
import type { Link, Service, Subscriber } from "./recipients.ts";

const MAX_SEARCHED = 64;

/** A queue group. It goes by its name alone, so members with different filters still share each message. */
export class QueueGroup {
  readonly name: ByteString;
  readonly id: number;
  /** How many filters it is used with. */
  uses = 0;

  /** The state of a draw, valid while `drawnIn` is the number of the selection in progress. */
  drawnIn = 0;
  drawWeight = 0;
  drawn: Interest | undefined = undefined;
  /** The number of the last selection for which a peer named this group. */
  namedIn = 0;

  constructor(name: ByteString, id: number) {
    this.name = name;
    this.id = id;
  }
}

export interface RemoteInterest {
  readonly link: Link;
  readonly weight: number;
  readonly queueId: number;
}

/** Everyone who wants one filter, either plainly or in one queue group. */
export class Interest {
  readonly filter: ByteString;
  readonly queue: QueueGroup | undefined;
  readonly subscribers: Subscriber[] = [];
  readonly services: Service[] = [];
  readonly remotes: RemoteInterest[] = [];
  /** Where each subscriber is, once there are many. A search for each would make a mass departure quadratic. */
  #positions: Map<Subscriber, number> | undefined;

  constructor(filter: ByteString, queue: QueueGroup | undefined) {
    this.filter = filter;
    this.queue = queue;
  }

  /** Whether a client on any broker subscribes. */
  get listened(): boolean {
    return this.subscribers.length > 0 || this.remotes.length > 0;
  }

  get announcedWeight(): number {
    return this.queue ? this.subscribers.length : Math.min(this.subscribers.length, 1);
  }

  add(subscriber: Subscriber): void {
    const { subscribers } = this;
    if (subscribers.length >= MAX_SEARCHED) this.#positions ??= new Map(subscribers.map((each, at) => [each, at]));
    this.#positions?.set(subscriber, subscribers.length);
    subscribers.push(subscriber);
  }

  remove(subscriber: Subscriber): void {
    const { subscribers } = this;
    const position = this.#positions ? (this.#positions.get(subscriber) ?? -1) : subscribers.indexOf(subscriber);
    if (position === -1) return;
    this.#positions?.set(subscribers[subscribers.length - 1], position).delete(subscriber);
    removeAt(subscribers, position);
  }
}

/** Fills the hole with the last item, since order means nothing in these lists. */
export function removeAt<Item>(items: Item[], position: number): void {
  if (position === -1) return;
  items[position] = items[items.length - 1];
  items.pop();
}
