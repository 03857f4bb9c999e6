/** Closed while something downstream is full. Whoever feeds it waits for it to open. */
export class Gate {
  #closed = false;
  #waiters: (() => void)[] = [];

  get closed(): boolean {
    return this.#closed;
  }

  close(): void {
    this.#closed = true;
  }

  open(): void {
    this.#closed = false;
    if (this.#waiters.length === 0) return;
    const waiters = this.#waiters;
    this.#waiters = [];
    for (const waiter of waiters) waiter();
  }

  /** Calls back once, at the next `open`. */
  whenOpen(waiter: () => void): void {
    this.#waiters.push(waiter);
  }
}
