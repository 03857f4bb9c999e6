import { setImmediate as realTurn } from "node:timers/promises";
import type { Clock, Random } from "../../broker/host/host.ts";
import { DeadlineQueue } from "../../broker/stream/deadline-queue.ts";
import { Dice } from "../differential/dice.ts";

export const START_MS = Date.UTC(2030, 0, 1);
/** Time advances in steps of a microsecond, and the fraction keeps events of one instant in order. */
const ORDER_STEP = 2 ** -20;

/** A seeded source of chance. */
export class Chance implements Random {
  readonly #dice: Dice;

  constructor(seed: number) {
    this.#dice = new Dice(Math.imul(seed + 1, 0x85ebca6b));
  }

  fraction(): number {
    return this.#dice.fraction();
  }

  id(): string {
    return [0, 1]
      .map(() =>
        this.below(2 ** 32)
          .toString(16)
          .padStart(8, "0"),
      )
      .join("");
  }

  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  between(low: number, high: number): number {
    return low + this.fraction() * (high - low);
  }

  happens(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }
}

/** Simulated time. Events run one at a time, each with all the promises that it settles. */
export class World {
  readonly chance: Chance;
  nowMs = 0;
  readonly #queue = new DeadlineQueue();
  readonly #events = new Map<number, () => void>();
  #serial = 0;
  #failure: { error: unknown } | undefined;

  constructor(seed: number) {
    this.chance = new Chance(seed);
  }

  /** Returns the function that cancels it. */
  after(delayMs: number, event: () => void): () => void {
    const serial = ++this.#serial;
    this.#events.set(serial, event);
    this.#queue.add(Math.round((this.nowMs + delayMs) * 1000) + (serial % 2 ** 20) * ORDER_STEP, serial);
    return () => this.#events.delete(serial);
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  fail(error: unknown): void {
    this.#failure ??= { error };
  }

  /** Runs events until the story ends or something fails. */
  async run<Result>(story: Promise<Result>): Promise<Result> {
    let done = false;
    story.then(
      () => (done = true),
      (error) => this.fail(error),
    );
    for (let count = 1; ; count++) {
      // A tick callback runs only when no promise reaction is left.
      await (count % 4096 === 0 ? realTurn() : new Promise((resolve) => process.nextTick(resolve)));
      if (this.#failure) throw this.#failure.error;
      if (done) return story;
      if (this.#queue.size === 0) throw new Error("the story waits, and nothing is left to happen");
      const event = this.#events.get(this.#queue.firstValue);
      this.#events.delete(this.#queue.firstValue);
      this.nowMs = Math.floor(this.#queue.firstTime) / 1000;
      this.#queue.removeFirst();
      event?.();
    }
  }
}

/** One run of one program. Nothing of it happens after its death, or while it is frozen. */
export class Life implements Clock {
  alive = true;
  skewMs = 0;
  readonly #world: World;
  #frozen: (() => void)[] | undefined;

  constructor(world: World) {
    this.#world = world;
  }

  nowMs(): number {
    return START_MS + this.#world.nowMs + this.skewMs;
  }

  after(delayMs: number, callback: () => void) {
    let cancelled = false;
    this.#world.after(delayMs, () => this.run(() => cancelled || callback()));
    return { cancel: () => void (cancelled = true) };
  }

  atTurnEnd(callback: () => void): void {
    this.after(0.002, callback);
  }

  run(event: () => void): void {
    if (this.#frozen) this.#frozen.push(event);
    else if (this.alive) event();
  }

  freeze(): void {
    this.#frozen ??= [];
  }

  /** What fell due meanwhile happens first, in order. */
  thaw(): void {
    const next = this.#frozen?.shift();
    if (!next || !this.alive) return void (this.#frozen = undefined);
    next();
    this.#world.after(0, () => this.thaw());
  }
}
