import type { Slice } from "./bytes.ts";

const DOT = 0x2e;
const STAR = 0x2a;
const TAIL = 0x3e;

/** Tokens are not empty and hold no whitespace, and `>` comes last. */
export function isValidFilter(filter: string): boolean {
  const tokens = filter.split(".");
  return tokens.every(
    (token, position) =>
      token !== "" && !/[ \t\r\n\f]/.test(token) && (token !== ">" || position === tokens.length - 1),
  );
}

export function hasWildcard(filter: string): boolean {
  return filter.split(".").some((token) => token === "*" || token === ">");
}

export function isPublishable(subject: string): boolean {
  return isValidFilter(subject) && !hasWildcard(subject);
}

/** Whether some subject matches both. */
export function filtersOverlap(left: string, right: string): boolean {
  return tokensOverlap(left.split("."), right.split("."));
}

export function tokensOverlap(leftTokens: readonly string[], rightTokens: readonly string[]): boolean {
  for (let position = 0; position < Math.min(leftTokens.length, rightTokens.length); position++) {
    const one = leftTokens[position];
    const other = rightTokens[position];
    if (one === ">" || other === ">") return true;
    if (one !== other && one !== "*" && other !== "*") return false;
  }
  return leftTokens.length === rightTokens.length;
}

/** Whether every subject that matches `inner` matches `outer`. */
export function filterContains(outer: string, inner: string): boolean {
  return tokensContain(outer.split("."), inner.split("."));
}

export function tokensContain(outerTokens: readonly string[], innerTokens: readonly string[]): boolean {
  for (let position = 0; position < outerTokens.length; position++) {
    const token = outerTokens[position];
    if (position >= innerTokens.length) return false;
    if (token === ">") return true;
    if (innerTokens[position] === ">" || (token !== "*" && token !== innerTokens[position])) return false;
  }
  return outerTokens.length === innerTokens.length;
}

/** Whether a subject, taken literally, matches a valid filter. */
export function subjectMatches(filter: Slice, subject: Slice): boolean {
  const pattern = filter.region.bytes;
  const bytes = subject.region.bytes;
  let at = subject.start;
  for (let position = filter.start; ; position++, at++) {
    const single = position + 1 === filter.end || pattern[position + 1] === DOT;
    if (single && pattern[position] === TAIL) return at < subject.end;
    if (single && pattern[position] === STAR) {
      position++;
      while (at < subject.end && bytes[at] !== DOT) at++;
    } else {
      for (; position < filter.end && pattern[position] !== DOT; position++, at++) {
        if (at === subject.end || bytes[at] !== pattern[position]) return false;
      }
    }
    if (position === filter.end || at === subject.end) return position === filter.end && at === subject.end;
    if (bytes[at] !== DOT) return false;
  }
}

/** Where the token that begins at `start` ends: at the next dot, or at `limit`. */
export function endOfToken(bytes: Buffer, start: number, limit: number): number {
  let end = start;
  while (end < limit && bytes[end] !== DOT) end++;
  return end;
}
