import { sameBytes, Slice } from "./bytes.ts";
import type { StoredMessage } from "./message.ts";

const DOT = 0x2e;
const LINE_FEED = 0x0a;
const SPACE = 0x20;

type Keyed = Pick<StoredMessage, "subject" | "payload" | "headerLength">;

/** Points `into` at the key within the message, and returns it. It is empty if the token or the header is missing. */
export type MessageKey = (message: Keyed, into: Slice) => Slice;

export const MESSAGE_KEY_RULE = "must be subject, token:N or header:NAME";
/** Tokens count from 1. A header's name is printable ASCII without a colon. */
export const MESSAGE_KEY_PATTERN = /^(subject|token:[1-9][0-9]{0,2}|header:[!-9;-~]{1,255})$/;

/** The text matches `MESSAGE_KEY_PATTERN`. */
export function compileMessageKey(text: string): MessageKey {
  if (text === "subject") return ({ subject }, into) => into.pointAt(subject);
  const argument = text.slice(text.indexOf(":") + 1);
  if (text.startsWith("token:")) {
    const position = Number(argument);
    return ({ subject }, into) => findToken(subject, position, into);
  }
  const label = Slice.ofText(`${argument}:`);
  return ({ payload, headerLength }, into) => findHeader(payload, headerLength, label, into);
}

function findToken({ region, start, end }: Slice, position: number, into: Slice): Slice {
  const { bytes } = region;
  let from = start;
  for (let left = position - 1; left > 0 && from < end; from++) if (bytes[from] === DOT) left--;
  let to = from;
  while (to < end && bytes[to] !== DOT) to++;
  return into.set(region, from, to);
}

/** The first header with exactly that name counts, without the white space around its value. */
function findHeader({ region, start: first }: Slice, headerLength: number, label: Slice, into: Slice): Slice {
  const { bytes } = region;
  const limit = first + headerLength;
  for (let start = first, end = start; start < limit; start = ++end) {
    while (end < limit && bytes[end] !== LINE_FEED) end++;
    if (end - start < label.length || !sameBytes(region, start, label.region, 0, label.length)) continue;
    start += label.length;
    while (start < end && bytes[start] <= SPACE) start++;
    while (end > start && bytes[end - 1] <= SPACE) end--;
    return into.set(region, start, end);
  }
  return into.set(region, first, first);
}
