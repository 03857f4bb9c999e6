import type { Region } from "../model/bytes.ts";

/** In the order in which they are tried. A final space stands for a space or a tab. */
const VERBS = ["pub ", "hpub ", "sub ", "unsub ", "ping", "pong", "connect", "info", "+ok", "-err "] as const;

export type Verb = (typeof VERBS)[number];

/** "pub " as a little-endian word, and the bits that make its letters lower case. */
const PUB_WORD = 0x20627570;
const PUB_LOWER_CASE = 0x00202020;

/** The verb that a line starts with, in any case. `partial` means that more bytes could still make one. */
export function readVerb({ bytes, view }: Region, start: number, end: number): Verb | "partial" | "unknown" {
  if (start + 4 <= end && (view.getInt32(start, true) | PUB_LOWER_CASE) === PUB_WORD) return "pub ";
  for (const verb of VERBS) {
    let matched = 0;
    while (
      matched < verb.length &&
      start + matched < end &&
      fold(bytes[start + matched]) === verb.charCodeAt(matched)
    ) {
      matched++;
    }
    if (matched === verb.length) return verb;
    if (start + matched === end) return "partial";
  }
  return "unknown";
}

function fold(byte: number): number {
  if (byte === 0x09) return 0x20;
  return byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte;
}
