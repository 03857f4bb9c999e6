import { copyBytes, Region, sameBytes, type Slice } from "./bytes.ts";
import { countTokens } from "./token-count.ts";

const DOT = 0x2e;
const MAX_PREFIX_BYTES = 128;

/**
 * The last match of a subject tree. Messages come in runs that differ only where the filters have wildcards, such as the
 * answers to one inbox, so it also holds for a subject with the same literal part and as many tokens after that.
 */
export class MatchMemo<T> {
  readonly #prefix = Region.allocate(MAX_PREFIX_BYTES);
  /** -1 while nothing is remembered. */
  #prefixLength = -1;
  #laterTokens = 0;
  readonly #values: T[] = [];
  #count = 0;

  /** Writes the values to `into` and returns their count, or -1 if they may not be this subject's. */
  recall({ region, start, end }: Slice, into: T[]): number {
    const length = this.#prefixLength;
    if (length < 0 || length > end - start || !sameBytes(this.#prefix, 0, region, start, length)) return -1;
    if (tokensAfter(region, start + length, end) !== this.#laterTokens) return -1;
    const values = this.#values;
    for (let position = 0; position < this.#count; position++) {
      if (into[position] !== values[position]) into[position] = values[position];
    }
    return this.#count;
  }

  /** `literalEnd` is the end of the last token that was compared with any filter's. */
  remember({ region, start, end }: Slice, literalEnd: number, values: readonly T[], count: number): void {
    this.#laterTokens = tokensAfter(region, literalEnd, end);
    this.#prefixLength = -1;
    if (this.#laterTokens < 0 || literalEnd === start || literalEnd - start > MAX_PREFIX_BYTES) return;
    this.#prefixLength = literalEnd - start;
    copyBytes(region, start, literalEnd, this.#prefix, 0);
    for (let position = 0; position < count; position++) this.#values[position] = values[position];
    this.#count = count;
  }

  forget(): void {
    this.#prefixLength = -1;
    this.#values.length = 0;
  }
}

/** -1 if one of them is empty, or if no token ends at `at`. */
function tokensAfter(region: Region, at: number, end: number): number {
  if (at === end) return 0;
  return region.bytes[at] === DOT ? countTokens(region, at + 1, end) : -1;
}
