import { LRUCache } from "lru-cache";

/**
 * Enough for the consumers and followers that are near the end of a log. With more, blocks would outlive two of V8's cheap
 * collections, and only a full one would free them.
 */
const MAX_PASSING_BYTES = 8 * 1024 * 1024;

export interface Cached {
  /** The cache's own note of when it was last read from the disk. */
  loadedAtBytes: number;
  evict(): void;
}

/**
 * Bounds what all of a broker's logs keep in memory beyond their unsynced ends. Most blocks are wanted once, so they only
 * pass through a small part of it. The rest is for those that are read by key, or had to be read again.
 */
export class BlockCache {
  readonly #passing: Shelf;
  readonly #wanted: Shelf;
  readonly #maxBytes: number;
  #loadedBytes = 0;

  constructor(maxBytes: number) {
    const passingBytes = Math.min(Math.floor(maxBytes / 2), MAX_PASSING_BYTES);
    this.#maxBytes = maxBytes;
    this.#passing = shelfOf(passingBytes);
    this.#wanted = shelfOf(maxBytes - passingBytes);
  }

  addWritten(item: Cached, bytes: number): void {
    put(this.#passing, item, bytes);
  }

  /** `atRandom` says that its neighbours in it are as likely to be wanted later as now. */
  addLoaded(item: Cached, bytes: number, atRandom: boolean): void {
    const wanted = atRandom || this.#loadedBytes - item.loadedAtBytes <= this.#maxBytes;
    item.loadedAtBytes = this.#loadedBytes += bytes;
    put(wanted ? this.#wanted : this.#passing, item, bytes);
  }

  touch(item: Cached): void {
    if (!this.#wanted.get(item)) this.#passing.get(item);
  }

  remove(item: Cached): void {
    this.#passing.delete(item);
    this.#wanted.delete(item);
  }
}

type Shelf = LRUCache<Cached, Cached>;

function shelfOf(maxSize: number): Shelf {
  return new LRUCache({ maxSize, dispose: (item) => item.evict(), noDisposeOnSet: true });
}

/** Nothing counts for more than half, so that a block and the table that leads to it always fit together. */
function put(shelf: Shelf, item: Cached, bytes: number): void {
  shelf.set(item, item, { size: Math.max(Math.min(bytes, Math.floor(shelf.maxSize / 2)), 1) });
}
