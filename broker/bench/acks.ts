import { digitsStart, readNumber } from "./digits.ts";
import type { Frame } from "./frame.ts";
import { Expected } from "./payload.ts";
import type { Judge } from "./requester.ts";
import { Tally } from "./tally.ts";

const CLOSING_BRACE = 0x7d;

interface Acker {
  name: string;
  /** What its acks have before the sequence, if that is their last field. */
  opening: Expected | undefined;
  sequences: Tally;
}

/** Judges the acks of one stream or of its partitions, for all of its publishers: no sequence may be given twice. */
export class AckJudge implements Judge {
  readonly #isSole: boolean;
  readonly #ackers: Acker[];

  /** Takes each one's last sequence so far. With a sole publisher, each message's number must become its sequence. */
  constructor(lastSequences: Iterable<readonly [name: string, sequence: number]>, isSole: boolean) {
    this.#ackers = Array.from(lastSequences, ([name, last]) => ({
      name,
      opening: undefined,
      sequences: new Tally(last),
    }));
    this.#isSole = isSole;
  }

  get hasGaps(): boolean {
    return this.#ackers.some(({ sequences }) => sequences.hasGaps);
  }

  isRight(frame: Frame, number: number): boolean {
    const { bytes, bodyStart, bodyEnd } = frame;
    const sequenceStart = digitsStart(bytes, bodyEnd - 1);
    const ackers = this.#ackers;
    for (let at = 0; at < ackers.length && bytes[bodyEnd - 1] === CLOSING_BRACE; at++) {
      const { opening } = ackers[at];
      if (opening?.length !== sequenceStart - bodyStart || !opening.isAt(frame, bodyStart)) continue;
      return this.#takes(ackers[at], readNumber(bytes, sequenceStart, bodyEnd - 1), number);
    }
    return this.#learn(bytes.toString("latin1", bodyStart, bodyEnd), number);
  }

  #takes({ sequences }: Acker, sequence: number, number: number): boolean {
    return (!this.#isSole || sequence === number) && sequences.add(sequence);
  }

  #learn(text: string, number: number): boolean {
    const { stream: name, seq, error, duplicate } = parseAck(text);
    const acker = this.#ackers.find((each) => each.name === name);
    if (!acker || error || duplicate || typeof seq !== "number") return false;
    const opening = /^.*"seq": ?(?=\d+\}$)/.exec(text)?.[0];
    if (opening) acker.opening = new Expected(opening);
    return this.#takes(acker, seq, number);
  }
}

function parseAck(text: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
}
