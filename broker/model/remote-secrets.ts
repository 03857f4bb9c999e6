import { createHash } from "node:crypto";
import { BrokerError } from "./errors.ts";
import { isPlaceholder, REDACTED, REMOTE_KEY, remoteKey } from "./remotes.ts";
import type { StreamConfig, StreamDraft } from "./stream-config.ts";

type Metadata = Record<string, string>;

const SECRET_FIELDS = new Set(["password", "token", "creds", "nkey", "key"]);
/** These decide who is shown a secret. */
const RECIPIENT_FIELDS = ["url", "ca"];
/** A string and, if it is a key, a string or a number as its value. The text may end in the middle of either. */
const STRING_MEMBER = /("[^"\\]*(?:\\[^][^"\\]*)*"?)(?:(\s*:\s*)(?:"[^"\\]*(?:\\[^][^"\\]*)*"?|[\w.+-]+))?/g;

/** For clients and monitoring. */
export function redactSecrets(metadata: Metadata): Metadata {
  return mapSecrets(metadata, () => REDACTED);
}

/** For the admin API, whose callers have to see whether a secret is still the one that they want. */
export function digestSecrets(metadata: Metadata): Metadata {
  return mapSecrets(metadata, (value, key) =>
    isPlaceholder(value) ? value : `[redacted ${createHash("sha256").update(`${key}=${value}`).digest("hex")}]`,
  );
}

/** Puts the stream's secrets back where a draft repeats what was reported in their place. */
export function keepSecrets(draft: StreamDraft, current: Metadata = {}): StreamDraft {
  const wanted = draft.metadata ?? {};
  const metadata = mapSecrets(wanted, (value, key, remote) => {
    if (!isPlaceholder(value)) return value;
    const refusal = (why: string): BrokerError =>
      new BrokerError("streamInvalid", `${key} must be given in full, since ${why}`);
    if (!Object.hasOwn(current, key)) throw refusal("the stream has no such secret to keep");
    const moved = RECIPIENT_FIELDS.map((field) => remoteKey(remote, field)).find((at) => wanted[at] !== current[at]);
    if (moved) throw refusal(`${moved} changes`);
    return current[key];
  });
  return { ...draft, metadata };
}

export function withDigests<Holder extends { config: StreamConfig }>(holder: Holder): Holder {
  return { ...holder, config: { ...holder.config, metadata: digestSecrets(holder.config.metadata) } };
}

/** For JSON that nothing has checked, where a secret may be under a mistyped key or in a URL: no remote's key keeps its value. */
export function hideRemotes(json: string): string {
  if (!/millrace\.remote|\\u/i.test(json)) return json;
  return json.replace(STRING_MEMBER, (member, key: string, colon?: string) =>
    colon && /millrace\.remote/i.test(key.replace(/\\u([\da-f]{4})/gi, unescape))
      ? `${key}${colon}"${REDACTED}"`
      : member,
  );
}

function unescape(_: string, digits: string): string {
  return String.fromCharCode(parseInt(digits, 16));
}

function mapSecrets(metadata: Metadata, map: (value: string, key: string, remote: string) => string): Metadata {
  const entries = Object.entries(metadata).map(([key, value]) => {
    const [, remote, field] = REMOTE_KEY.exec(key) ?? [];
    return [key, SECRET_FIELDS.has(field) ? map(value, key, remote) : value];
  });
  return Object.fromEntries(entries) as Metadata;
}
