import { createHash } from "node:crypto";

/** A body starts with its message's number, which is also the sequence that it must get. */
export const NUMBER_DIGITS = 10;

/** The rest of every body. */
export function filler(bodyBytes: number): Buffer {
  return createHash("shake128", { outputLength: bodyBytes - NUMBER_DIGITS }).digest();
}
