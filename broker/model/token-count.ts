import type { Region } from "./bytes.ts";

const DOT = 0x2e;
const FOUR_DOTS = 0x2e2e2e2e;
const LOW_BITS = 0x7f7f7f7f;

/** How many tokens a subject or its end has; -1 if any is empty. It looks at four bytes at a time. */
export function countTokens({ view }: Region, start: number, end: number): number {
  let count = 1;
  let afterDot = 0x80;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at, true) ^ FOUR_DOTS;
    // The top bit of each byte that was a dot.
    const dots = ~(((word & LOW_BITS) + LOW_BITS) | word | LOW_BITS);
    if (dots & ((dots << 8) | afterDot)) return -1;
    count += Math.imul(dots >>> 7, 0x01010101) >>> 24;
    afterDot = dots >>> 24;
  }
  for (; at < end; at++) {
    const dot = view.getUint8(at) === DOT ? 0x80 : 0;
    if (dot & afterDot) return -1;
    count += dot >>> 7;
    afterDot = dot;
  }
  return afterDot ? -1 : count;
}
