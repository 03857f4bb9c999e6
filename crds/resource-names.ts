import { createHash } from "node:crypto";
import { LABEL_PATTERN } from "./fields.ts";
import { RESOURCE_NAME_PATTERN } from "./resource-check.ts";

const MAX_RESOURCE_NAME_LENGTH = 253;
const HASH_LENGTH = 12;
/** With a hash, it still fits a label. */
const MAX_STEM_LENGTH = 50;

/** Of a queue or an exchange. It depends on nothing else in the file, so a later export gives the same one. */
export function resourceNameOf(name: string, account: string | undefined): string {
  const fits = name.length <= MAX_RESOURCE_NAME_LENGTH && RESOURCE_NAME_PATTERN.test(name);
  return fits && account === undefined ? name : derive(account === undefined ? [name] : [account, name]);
}

export function accountNameOf(vhost: string): string {
  return LABEL_PATTERN.test(vhost) ? vhost : derive([vhost]);
}

/**
 * A name for each of one kind's resources, given the names that make it up on the brokers. Only those that would
 * otherwise be alike get a hash.
 */
export function distinctNames(all: readonly string[][]): string[] {
  let names = all.map(stemOf);
  for (let round = 0; ; round++) {
    const uses = new Map<string, number>([["", 1]]);
    for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
    if (names.every((name) => uses.get(name) === 1)) return names;
    // A real name may look like one that was derived from another.
    names = names.map((name, at) =>
      uses.get(name) === 1 ? name : derive([...all[at], ...Array<string>(round).fill("")]),
    );
  }
}

export function stemOf(parts: string[]): string {
  return parts
    .join("-")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, MAX_STEM_LENGTH)
    .replace(/^-|-$/g, "");
}

function derive(parts: string[]): string {
  const stem = stemOf(parts);
  const hash = createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, HASH_LENGTH);
  return stem === "" ? hash : `${stem}-${hash}`;
}
