import type { LocalStream } from "./local-stream.ts";

export type BytesByStorage = Record<"file" | "memory", number>;

/** Gives ticks only to the replicas that have a use for them, so that an idle stream costs nothing. */
export class Dormitory {
  readonly #awake = new Set<LocalStream>();
  /** With what each counts against the broker's allowance, which cannot change while it sleeps. */
  readonly #asleep = new Map<LocalStream, number>();
  readonly #sleepingBytes: BytesByStorage = { file: 0, memory: 0 };
  #surroundings = "";

  add(stream: LocalStream): void {
    this.#awake.add(stream);
    stream.replica.stirred = () => this.wake(stream);
  }

  remove(stream: LocalStream): void {
    this.wake(stream);
    this.#awake.delete(stream);
  }

  wake(stream: LocalStream): void {
    const bytes = this.#asleep.get(stream);
    if (bytes === undefined) return;
    this.#asleep.delete(stream);
    this.#sleepingBytes[stream.storage] -= bytes;
    this.#awake.add(stream);
  }

  /**
   * Returns what all replicas hold or have reserved. `surroundings` sums up what a replica would only find out by
   * looking, so a change of it wakes them all.
   */
  tick(surroundings: string): BytesByStorage {
    if (surroundings !== this.#surroundings) for (const stream of this.#asleep.keys()) this.wake(stream);
    this.#surroundings = surroundings;
    const awakeBytes = { file: 0, memory: 0 };
    for (const stream of this.#awake) {
      stream.tick();
      const bytes = stream.countBytes();
      if (stream.dormant && this.#awake.delete(stream)) {
        this.#asleep.set(stream, bytes);
        this.#sleepingBytes[stream.storage] += bytes;
      } else awakeBytes[stream.storage] += bytes;
    }
    return { file: awakeBytes.file + this.#sleepingBytes.file, memory: awakeBytes.memory + this.#sleepingBytes.memory };
  }
}
