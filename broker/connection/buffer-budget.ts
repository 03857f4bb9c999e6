/** Evicting goes on down to this share of the limit, so that the search for the largest is rare. */
const RELIEVED_SHARE = 0.875;

/** What one connection holds in one direction. */
export class Holding {
  bytes = 0;
  /** Must drop the connection. */
  readonly evict: () => void;

  constructor(evict: () => void) {
    this.evict = evict;
  }
}

/** Bounds the bytes that all client connections hold together. Past the limit, those that hold the most are dropped. */
export class BufferBudget {
  bytes = 0;

  readonly #limits: { maxBufferedBytes: number };
  readonly #holdings = new Set<Holding>();
  #evicting = false;

  /** The limit is read at each use, so a reload applies. */
  constructor(limits: { maxBufferedBytes: number }) {
    this.#limits = limits;
  }

  /** May evict any holding, this one included. */
  set(holding: Holding, bytes: number): void {
    if (bytes === holding.bytes) return;
    this.bytes += bytes - holding.bytes;
    holding.bytes = bytes;
    if (bytes === 0) this.#holdings.delete(holding);
    else this.#holdings.add(holding);
    if (this.bytes > this.#limits.maxBufferedBytes && !this.#evicting) this.#evictLargest();
  }

  #evictLargest(): void {
    this.#evicting = true;
    for (const holding of [...this.#holdings].sort((left, right) => right.bytes - left.bytes)) {
      if (this.bytes <= this.#limits.maxBufferedBytes * RELIEVED_SHARE) break;
      holding.evict();
      this.set(holding, 0);
    }
    this.#evicting = false;
  }
}
