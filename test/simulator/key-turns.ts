interface Turn {
  sequence: number;
  /** The count of pulls when it came. */
  sincePull: number;
  released: boolean;
}

/** Judges per-key order as workers see it: a key's next message comes only after they have let go of the one before. */
export class KeyTurns {
  /** How often a key passed from one message to its next. */
  handovers = 0;
  readonly #turns = new Map<string, Turn>();
  readonly #seen = new Set<number>();
  #pulls = 0;

  /** Comes before each pull, and numbers it. */
  pulling(): number {
    return ++this.#pulls;
  }

  /** Returns the promise that this delivery breaks, if any. */
  delivered(key: string, sequence: number, pull: number): string | undefined {
    const turn = this.#turns.get(key);
    const again = this.#seen.has(sequence);
    this.#seen.add(sequence);
    if (turn?.sequence === sequence) return undefined;
    // A redelivery may have been on its way since before the later message came.
    if (turn && sequence < turn.sequence)
      return again && pull <= turn.sincePull ? undefined : `key ${key} got ${sequence} after ${turn.sequence}`;
    this.#turns.set(key, { sequence, sincePull: this.#pulls, released: false });
    if (turn) this.handovers++;
    return turn && !turn.released ? `key ${key} had ${turn.sequence} and ${sequence} in flight` : undefined;
  }

  /** Comes before an ack or a term is sent. */
  releasing(key: string, sequence: number): void {
    const turn = this.#turns.get(key);
    if (turn?.sequence === sequence) turn.released = true;
  }
}
