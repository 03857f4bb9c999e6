import { isInteger, isSafeNumber, parse, stringify } from "lossless-json";

/** Like `JSON.parse`, but an integer past 2^53, such as a year in nanoseconds, becomes an exact bigint. */
export function parseJson(text: string): unknown {
  return parse(text, null, (digits) => (isInteger(digits) && !isSafeNumber(digits) ? BigInt(digits) : Number(digits)));
}

/** Like `JSON.stringify`, but a bigint is written as a number. */
export function writeJson(value: unknown): string {
  return stringify(value) ?? "null";
}
