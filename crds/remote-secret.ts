import { z } from "zod";
import { REMOTE_KEY, remoteKey } from "../broker/model/remotes.ts";
import type { StreamDraft } from "../broker/model/stream-config.ts";
import { API_GROUP } from "./kind.ts";
import type { RemoteSpec } from "./origins.ts";

/** Without this consent, whoever may write a Stream could have any login in its namespace sent to a URL of their choice. */
export const REMOTE_LABEL = `${API_GROUP}/remote`;

const texts = z.record(z.string(), z.string()).optional();

/** What matters of a Kubernetes Secret. Only one in a file has `stringData`. */
export const secretSchema = z.object({
  metadata: z.object({ name: z.string(), labels: texts }),
  data: z.record(z.string(), z.base64()).optional(),
  stringData: texts,
});

export type RemoteSecret = z.infer<typeof secretSchema>;

/** Its message names the Secret and quotes none of it. */
export class UnfitSecret extends Error {}

/** The Secret's keys, which are those of the operator's own client Secrets, and the remote's field for each. */
const FIELDS: Record<string, string> = {
  NATS_USER: "user",
  NATS_PASSWORD: "password",
  NATS_TOKEN: "token",
  NATS_NKEY: "nkey",
  NATS_CREDS: "creds",
  "ca.crt": "ca",
  "tls.crt": "cert",
  "tls.key": "key",
};

const SINGLE_LINES = ["NATS_USER", "NATS_PASSWORD", "NATS_TOKEN"];

/** The keys of a Secret that would give the remote the login and the certificates that it has in this metadata. */
export function secretKeysOf(metadata: Record<string, string>, remote: string): string[] {
  return Object.keys(FIELDS).filter((key) => remoteKey(remote, FIELDS[key]) in metadata);
}

/** Whether the value of this key of the metadata comes from a Secret. */
export function isLoginKey(key: string): boolean {
  return Object.values(FIELDS).includes(REMOTE_KEY.exec(key)?.[2] ?? "");
}

export function secretNamesOf(remotes: readonly RemoteSpec[]): string[] {
  return [...new Set(remotes.flatMap(({ secretName }) => secretName ?? []))];
}

/** Gives each remote what its Secret holds. Throws `UnfitSecret`. */
export function withLogins(
  draft: StreamDraft,
  remotes: readonly RemoteSpec[],
  secrets: readonly RemoteSecret[],
): StreamDraft {
  const keys = secrets.flatMap((secret) =>
    remotes
      .filter(({ secretName }) => secretName === secret.metadata.name)
      .flatMap(({ name }) => valuesIn(secret).map(([key, value]) => [remoteKey(name, FIELDS[key]), value] as const)),
  );
  return keys.length === 0 ? draft : { ...draft, metadata: { ...draft.metadata, ...Object.fromEntries(keys) } };
}

function valuesIn({ metadata: { name, labels }, data, stringData }: RemoteSecret): [key: string, value: string][] {
  if (labels?.[REMOTE_LABEL] !== "true")
    throw new UnfitSecret(`The Secret ${name} needs the label ${REMOTE_LABEL}: "true" to be sent to a remote.`);
  const values = Object.keys(FIELDS)
    .map((key): [string, string] => [key, stringData?.[key] ?? Buffer.from(data?.[key] ?? "", "base64").toString()])
    .filter(([, value]) => value !== "");
  if (values.length === 0)
    throw new UnfitSecret(`The Secret ${name} has none of the keys ${Object.keys(FIELDS).join(", ")}.`);
  const broken = values.find(([key, value]) => SINGLE_LINES.includes(key) && /[\r\n]/.test(value));
  if (broken) throw new UnfitSecret(`The key ${broken[0]} of the Secret ${name} has a line break.`);
  return values;
}
