import { createHash } from "node:crypto";

/** A body starts with its message's number, which is also the sequence that it must get. */
export const NUMBER_DIGITS = 10;

/** The rest of every body. */
export function filler(bodyBytes: number): Buffer {
  return createHash("shake128", { outputLength: bodyBytes - NUMBER_DIGITS }).digest();
}

/** A message's key is the last token of its subject. */
export const KEY_DIGITS = 5;

/** Scattered as by chance, so that messages of one key do meet in the window. */
export function keyOf(number: number, keys: number): number {
  const mixed = Math.imul(number ^ (number >>> 16), 0x21f0aaad);
  return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 8) % keys;
}
