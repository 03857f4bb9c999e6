/** How far a number may run ahead of one that is missing. */
const REACH = 1 << 22;

/** Checks that rising numbers each come once, in any order. */
export class Tally {
  /** All up to this one have come. */
  floor: number;
  #ahead = 0;
  #marks: Uint8Array | undefined;

  constructor(floor: number) {
    this.floor = floor;
  }

  get hasGaps(): boolean {
    return this.#ahead > 0;
  }

  /** False if it came before, or is out of reach. */
  add(number: number): boolean {
    if (number === this.floor + 1 && this.#ahead === 0) {
      this.floor = number;
      return true;
    }
    const marks = (this.#marks ??= new Uint8Array(REACH));
    if (number <= this.floor || number > this.floor + REACH || marks[number & (REACH - 1)] === 1) return false;
    marks[number & (REACH - 1)] = 1;
    this.#ahead++;
    while (marks[(this.floor + 1) & (REACH - 1)] === 1) {
      marks[++this.floor & (REACH - 1)] = 0;
      this.#ahead--;
    }
    return true;
  }
}
