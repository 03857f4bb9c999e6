import { isInteger, isSafeNumber, LosslessNumber, parse, stringify } from "lossless-json";

/** Finds every integer past 2^53, and seldom anything else. */
const MAYBE_UNSAFE = /(^|[:,[])\s*-?(9\d{15}|\d{17})/;

/** Like `JSON.parse`, but an integer past 2^53, such as a year in nanoseconds, becomes an exact bigint. */
export function parseJson(text: string): unknown {
  if (!MAYBE_UNSAFE.test(text)) return JSON.parse(text);
  return parse(text, null, (digits) => (isInteger(digits) && !isSafeNumber(digits) ? BigInt(digits) : Number(digits)));
}

/** JSON that is written already. It passes for one of the library's numbers, whose text is copied as it is. */
export class RawJson extends LosslessNumber {
  constructor(text: string) {
    super("0");
    this.value = text;
  }
}

/** Like `JSON.stringify`, but a bigint is written as a number. */
export function writeJson(value: unknown, indent?: number): string {
  return stringify(value, undefined, indent) ?? "null";
}
