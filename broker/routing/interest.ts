import type { ByteString } from "../model/bytes.ts";
import type { Link, Service, Subscriber } from "./recipients.ts";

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
}

/** Fills the hole with the last item, since order means nothing in these lists. */
export function removeAt<Item>(items: Item[], position: number): void {
  if (position === -1) return;
  items[position] = items[items.length - 1];
  items.pop();
}
