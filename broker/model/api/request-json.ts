import { isInteger, parse } from "lossless-json";
import { BrokerError } from "../errors.ts";

/** Room for the largest metadata with its escapes. */
const MAX_REQUEST_BYTES = 512 * 1024;
const MAX_DEPTH = 16;
const MAX_INTEGER_CHARACTERS = 20;

/** Integers come as bigints and other numbers as numbers, since `1.0` and `1e9` are not integers to this API. */
export function parseRequest(text: string): unknown {
  if (text.length > MAX_REQUEST_BYTES) throw invalidJson(`the request is larger than ${MAX_REQUEST_BYTES} bytes`);
  if (nestsTooDeeply(text)) throw invalidJson(`the request nests deeper than ${MAX_DEPTH} levels`);
  try {
    return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  } catch (error) {
    throw invalidJson((error as Error).message);
  }
}

export function invalidJson(reason: string): BrokerError {
  return new BrokerError("invalidJson", reason);
}

/** Nothing, or an object without fields. */
export function isEmptyRequest(text: string): boolean {
  return /^(\s*\{\s*\}\s*)?$/.test(text);
}

function parseNumber(digits: string): bigint | number {
  return digits.length <= MAX_INTEGER_CHARACTERS && isInteger(digits) ? BigInt(digits) : Number(digits);
}

function nestsTooDeeply(text: string): boolean {
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === "\\" ? 1 : 0;
    else if (character === "}" || character === "]") depth--;
    else if ((character === "{" || character === "[") && ++depth > MAX_DEPTH) return true;
  }
  return false;
}
