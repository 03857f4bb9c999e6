import { BrokerError } from "./errors.ts";
import { hasWildcard } from "./subjects.ts";

/** What streams and consumers have in common. */
export const MAX_NAME_BYTES = 255;
export const MAX_DESCRIPTION_BYTES = 4096;
export const MAX_METADATA_BYTES = 128 * 1024;

/** Of one config's subjects or filters together. Each token is a level of a tree in the memory of every broker. */
const MAX_TOKENS = 32_768;

export function checkTokenCount(filters: readonly string[], what: string): void {
  const tokens = filters.reduce((sum, filter) => sum + filter.split(".").length, 0);
  if (tokens > MAX_TOKENS)
    throw new BrokerError("streamInvalid", `${what} may have at most ${MAX_TOKENS} tokens in all`);
}

export function isValidName(name: string): boolean {
  return /^[^ \t\r\n\f.*>\\/]+$/.test(name);
}

/** Keys that the API adds to every reply, and that clients send back with their next update. */
const REPORTED_KEYS = new Set(["_nats.ver", "_nats.level", "_nats.req.level"]);

export function userMetadata(metadata: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(metadata).filter(([key]) => !REPORTED_KEYS.has(key)));
}

export function metadataBytes(metadata: Record<string, string>): number {
  return Object.entries(metadata).reduce((sum, [key, value]) => sum + Buffer.byteLength(key + value), 0);
}

/** Unlike a spread, it lets no explicit `undefined` hide a default or reach the config. */
export function withDefaults<Config extends object>(defaults: Config, draft: Partial<Config>): Config {
  const given = Object.entries(draft).filter(([, value]) => value !== undefined);
  return structuredClone({ ...defaults, ...Object.fromEntries(given) });
}

/** -1 is the only way to say "unlimited"; 0 and other negative numbers become it. */
export function settleLimit(limit: number, field: string, pedantic: boolean): number {
  if (pedantic && limit < -1) throw new BrokerError("pedantic", `${field} must be set to -1`);
  return limit > 0 ? limit : -1;
}

type Clash = (one: readonly string[], other: readonly string[]) => boolean;

/** Filters, split once. Literals are never compared with each other, as they can be many. */
export class FilterList {
  readonly #texts = new Set<string>();
  readonly #all: string[][] = [];
  readonly #patterns: string[][] = [];

  add(filter: string): void {
    const tokens = filter.split(".");
    this.#texts.add(filter);
    this.#all.push(tokens);
    if (hasWildcard(filter)) this.#patterns.push(tokens);
    if (this.#patterns.length * this.#all.length > MAX_COMPARISONS)
      throw new BrokerError("streamInvalid", TOO_MANY_FILTERS);
  }

  /** One that is equal to the filter, or clashes with it. */
  find(filter: string, clash: Clash): string | undefined {
    if (this.#texts.has(filter)) return filter;
    const tokens = filter.split(".");
    return (hasWildcard(filter) ? this.#all : this.#patterns).find((listed) => clash(listed, tokens))?.join(".");
  }
}

/** Two filters that are equal or clash, in list order. */
export function findPair(filters: readonly string[], clash: Clash): [string, string] | undefined {
  const earlier = new FilterList();
  for (const filter of filters) {
    const other = earlier.find(filter, clash);
    if (other !== undefined) return [other, filter];
    earlier.add(filter);
  }
  return undefined;
}

const MAX_COMPARISONS = 1_000_000;
const TOO_MANY_FILTERS = `too many subjects: those with wildcards times all may not exceed ${MAX_COMPARISONS}`;
