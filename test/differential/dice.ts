/** Seeded choices, so that a failing run can be repeated. */
export class Dice {
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  fraction(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  }

  /** Both ends are included. */
  between(lowest: number, highest: number): number {
    return lowest + Math.floor(this.fraction() * (highest - lowest + 1));
  }

  pick<Item>(...items: Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  /** The fields, to be spread, or nothing. */
  sometimes<Fields extends object>(probability: number, fields: Fields): Fields | undefined {
    return this.fraction() < probability ? fields : undefined;
  }

  weighted<Item>(choices: [weight: number, item: Item][]): Item {
    let ticket = this.fraction() * choices.reduce((sum, [weight]) => sum + weight, 0);
    return choices.find(([weight]) => (ticket -= weight) < 0)![1];
  }
}
