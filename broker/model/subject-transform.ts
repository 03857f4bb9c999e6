import { ByteWriter } from "./byte-writer.ts";
import { Slice } from "./bytes.ts";
import type { SubjectMapping } from "./stream-config.ts";
import { isValidFilter, subjectMatches } from "./subjects.ts";

/** Gives undefined when the source does not match. The result is lent until the next call. */
export type SubjectTransform = (subject: Slice) => Slice | undefined;

/** Writes one token of the destination, given the subject and its leading tokens. */
type Part = (output: ByteWriter, tokens: readonly Slice[], subject: Slice) => void;

const DOT = 0x2e;

/** An empty source matches everything and an empty destination changes nothing. Throws if the mapping is invalid. */
export function compileTransform(mapping: SubjectMapping): SubjectTransform {
  const source = mapping.source || ">";
  if (!isValidFilter(source)) throw new Error("invalid subject");
  const filter = Slice.ofText(source);
  if (mapping.destination === "") return (subject) => (subjectMatches(filter, subject) ? subject : undefined);

  const sourceTokens = source.split(".");
  const parts = compileDestination(sourceTokens, mapping.destination.split("."));
  const tokens = sourceTokens.map(() => new Slice());
  const output = new ByteWriter();
  const result = new Slice();
  return (subject) => {
    if (!subjectMatches(filter, subject)) return undefined;
    tokenize(subject, tokens);
    output.reset();
    for (let position = 0; position < parts.length; position++) {
      if (position > 0) output.u8(DOT);
      parts[position](output, tokens, subject);
    }
    return result.set(output.region, 0, output.length);
  };
}

/** The last slice takes the rest of the subject, which is what `>` stands for. */
function tokenize(subject: Slice, tokens: readonly Slice[]): void {
  const bytes = subject.region.bytes;
  let start = subject.start;
  for (let position = 0; position < tokens.length - 1; position++) {
    let end = start;
    while (bytes[end] !== DOT) end++;
    tokens[position].set(subject.region, start, end);
    start = end + 1;
  }
  tokens[tokens.length - 1].set(subject.region, start, subject.end);
}

function compileDestination(source: string[], destination: string[]): Part[] {
  const stars = source.flatMap((token, position) => (token === "*" ? [position] : []));
  const parts = destination.map((token, position): Part => {
    if (token === "" || destination[position - 1] === ">") throw invalid("invalid transform", token);
    if (token === ">") return copyOf(source.length - 1);
    if (/^\$[+-]?\d+$/.test(token)) return FUNCTIONS.wildcard(new Call(token, [token.slice(1)], stars));
    if (/^\{\{.+\}\}$/s.test(token)) return compileCall(token, stars);
    if (/[ \t\r\n\f]/.test(token)) throw invalid("invalid transform", "");
    const literal = Slice.ofText(token);
    return (output) => output.slice(literal);
  });
  if (destination.includes("*") || source.includes(">") !== destination.includes(">")) {
    throw new Error("invalid subject");
  }
  return parts;
}

function compileCall(token: string, stars: number[]): Part {
  const [, name = "", list = ""] = /^\{\{\s*([A-Za-z]+)\s*\((.*)\)\s*\}\}$/.exec(token) ?? [];
  const key = name.toLowerCase();
  if (!Object.hasOwn(FUNCTIONS, key)) throw invalid("unknown function", token);
  return FUNCTIONS[key](new Call(token, list === "" ? [] : list.split(/,\s*/), stars));
}

/** The arguments of one `{{function(…)}}`. */
class Call {
  readonly values: string[];
  readonly #token: string;
  readonly #stars: number[];

  constructor(token: string, values: string[], stars: number[]) {
    this.#token = token;
    this.values = values;
    this.#stars = stars;
  }

  expect(fewest: number, most: number = fewest): this {
    if (this.values.length < fewest) throw invalid("not enough arguments passed to the function", this.#token);
    if (this.values.length > most) throw invalid("too many arguments passed to the function", this.#token);
    return this;
  }

  count(position: number): number {
    const text = this.values[position].trim();
    if (!/^\+?\d+$/.test(text) || Number(text) >= 2 ** 31) throw this.#badArgument();
    return Number(text);
  }

  /** Where in the source the wildcard stands that the argument numbers. */
  wildcard(position: number): number {
    const number = this.count(position);
    if (number >= 1 && number <= this.#stars.length) return this.#stars[number - 1];
    throw invalid("wildcard index out of range", `${this.#token}: [${number}]`);
  }

  delimiter(position: number): Buffer {
    if (!/^\S+$/.test(this.values[position])) throw this.#badArgument();
    return Buffer.from(this.values[position]);
  }

  #badArgument(): Error {
    return invalid("function argument is invalid or in the wrong format", this.#token);
  }
}

const FUNCTIONS: Record<string, (call: Call) => Part> = {
  wildcard: (call) => copyOf(call.expect(1).wildcard(0)),
  partition: (call) => partition(call.expect(1, Infinity)),
  random: (call) => random(call.expect(1).count(0)),
  split: (call) => split(call.expect(2).wildcard(0), call.delimiter(1)),
  left: sized((output, token, size) => output.copy(token.region, token.start, token.start + size)),
  right: sized((output, token, size) => output.copy(token.region, token.end - size, token.end)),
  splitfromleft: sized((output, token, size) => cut(output, token, size, token.length)),
  splitfromright: sized((output, token, size) => cut(output, token, token.length - size, token.length)),
  slicefromleft: sized((output, token, size) => cut(output, token, size, size)),
  slicefromright: sized((output, token, size) => cut(output, token, token.length % size || size, size)),
};

function copyOf(position: number): Part {
  return (output, tokens) => output.slice(tokens[position]);
}

/** A function of a token and a size, which leaves a token whole unless it is longer than the size. */
function sized(write: (output: ByteWriter, token: Slice, size: number) => void): (call: Call) => Part {
  return (call) => {
    const position = call.expect(2).wildcard(0);
    const size = call.count(1);
    return (output, tokens) => {
      const token = tokens[position];
      if (size > 0 && size < token.length) write(output, token, size);
      else output.slice(token);
    };
  };
}

function cut(output: ByteWriter, token: Slice, firstLength: number, laterLength: number): void {
  output.copy(token.region, token.start, token.start + firstLength);
  for (let start = token.start + firstLength; start < token.end; start += laterLength) {
    output.u8(DOT);
    output.copy(token.region, start, Math.min(start + laterLength, token.end));
  }
}

function split(position: number, delimiter: Buffer): Part {
  return (output, tokens) => {
    const token = tokens[position];
    const bytes = token.buffer();
    const lengthBefore = output.length;
    for (let start = 0; start < bytes.length;) {
      const found = bytes.indexOf(delimiter, start);
      const end = found === -1 ? bytes.length : found;
      if (end > start && output.length > lengthBefore) output.u8(DOT);
      output.copy(token.region, token.start + start, token.start + end);
      start = end + delimiter.length;
    }
  };
}

const FNV_OFFSET = 0x811c9dc5;
const FNV_PRIME = 0x01000193;

/** FNV-1a, so that a key lands in the same partition as on nats-server. */
function partition(call: Call): Part {
  const buckets = call.count(0) || 1;
  const keys = call.values.slice(1).map((_, position) => call.wildcard(position + 1));
  return (output, tokens, subject) => {
    let hash = keys.length === 0 ? fnv(FNV_OFFSET, subject) : FNV_OFFSET;
    for (const key of keys) hash = fnv(hash, tokens[key]);
    output.digits((hash >>> 0) % buckets);
  };
}

/** Stored data depends on this never changing. */
export function bucketOf(key: Slice, buckets: number): number {
  return (fnv(FNV_OFFSET, key) >>> 0) % buckets;
}

function fnv(seed: number, slice: Slice): number {
  let hash = seed;
  for (let at = slice.start; at < slice.end; at++) hash = Math.imul(hash ^ slice.region.bytes[at], FNV_PRIME);
  return hash;
}

/** It only has to spread messages evenly, so a fixed xorshift sequence serves and keeps simulations repeatable. */
function random(buckets: number): Part {
  let state = FNV_OFFSET;
  return (output) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    output.digits((state >>> 0) % (buckets || 1));
  };
}

function invalid(reason: string, token: string): Error {
  return new Error(`invalid mapping destination: ${reason}${token === "" ? "" : ` in ${token}`}`);
}

/** A filter that matches all that the mapping can produce. A function may give several tokens. */
export function destinationsOf({ source, destination }: SubjectMapping): string {
  const filter: string[] = [];
  for (const token of (destination || source || ">").split(".")) {
    if (/^\$[+-]?\d+$|^\{\{\s*(wildcard|partition|random|left|right)\s*\(/i.test(token)) filter.push("*");
    else if (token.startsWith("{{")) return [...filter, ">"].join(".");
    else filter.push(token);
  }
  return filter.join(".");
}
