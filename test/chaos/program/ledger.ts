const MAX_FILLER_BYTES = 500;
const SHOWN_NUMBERS = 5;

/** A message's body follows from its number, so a changed byte shows without a copy being kept. */
export function bodyOf(number: number): string {
  return `${number} `.padEnd(16 + ((number * 37) % MAX_FILLER_BYTES), `${number.toString(36)}-`);
}

/** Undefined for a body that nobody published. */
export function numberOf(body: string): number | undefined {
  const number = Number.parseInt(body);
  return number >= 0 && bodyOf(number) === body ? number : undefined;
}

/** What the brokers promised about one stream, against what they delivered. Messages go by their numbers. */
export class Ledger {
  acknowledged = 0;
  /** Acknowledged, and then missing where it was promised. */
  readonly lost: Set<number> = new Set();
  /** Stored under two sequences, although every attempt had the same id. */
  readonly duplicated: Set<number> = new Set();
  /** Sequences whose body nobody published, or that had two different bodies. */
  readonly changed: Set<number> = new Set();
  /** Sequences that a pull brought although their ack was confirmed before it. */
  readonly acksUndone: Set<number> = new Set();

  readonly #promised: (number | undefined)[] = [];
  readonly #sequenceOf: (number | undefined)[] = [];
  readonly #numberAt: (number | undefined)[] = [];

  promise(number: number, sequence: number): void {
    this.acknowledged++;
    this.#promised[number] = sequence;
    if ((this.#sequenceOf[number] ??= sequence) !== sequence) this.duplicated.add(number);
  }

  /** Notes a delivery. Returns the message's number, if it has one. */
  see(sequence: number, body: string): number | undefined {
    const number = numberOf(body);
    if (number === undefined || (this.#numberAt[sequence] ??= number) !== number) this.changed.add(sequence);
    if (number !== undefined && (this.#sequenceOf[number] ??= sequence) !== sequence) this.duplicated.add(number);
    return number;
  }

  /** Returns the judge of a reading that begins now, which must find everything that is promised so far. */
  expectAll(): (numberAt: (sequence: number) => number | undefined) => void {
    const promised = this.#promised.slice();
    return (numberAt) => {
      promised.forEach((sequence, number) => {
        if (sequence !== undefined && numberAt(sequence) !== number) this.lost.add(number);
      });
    };
  }

  /** Everything that is promised must have been delivered by now. */
  checkAllSeen(): void {
    this.expectAll()((sequence) => this.#numberAt[sequence]);
  }

  /** One line for each kind of broken promise. */
  findings(): string[] {
    const { lost, duplicated, changed, acksUndone } = this;
    const kinds = {
      "lost messages": lost,
      "duplicated messages": duplicated,
      "changed sequences": changed,
      "sequences delivered after their ack": acksUndone,
    };
    return Object.entries(kinds)
      .filter(([, numbers]) => numbers.size > 0)
      .map(([kind, numbers]) => `${numbers.size} ${kind}, such as ${[...numbers].slice(0, SHOWN_NUMBERS).join(", ")}`);
  }
}
