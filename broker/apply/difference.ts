import { isDeepStrictEqual } from "node:util";
import { isLocal } from "../model/origins.ts";
import { digestSecrets } from "../model/remote-secrets.ts";
import { REDACTED, REMOTE_KEY } from "../model/remotes.ts";
import type { StreamOrigin, SubjectMapping } from "../model/stream-config.ts";
import { parseTimeMicros } from "../model/time-text.ts";

/** The brokers add these keys to metadata themselves. */
export const RESERVED_METADATA = "_nats.";

/** Fields that a config lacks unless they are set. */
const OPTIONAL_FIELDS = ["placement", "subjectTransform", "republish", "mirror", "sources", "allowSchedules"];

export interface Comparable {
  metadata: Record<string, string>;
  mirror?: StreamOrigin;
  sources?: StreamOrigin[];
  subjectTransform?: SubjectMapping;
  startTime?: string;
}

/** The fields in which `actual` is not as `wanted`. Those that only a newer broker knows are left alone. */
export function differingFields<Settled extends Comparable>(wanted: Settled, actual: Settled): string[] {
  const hidden = hiddenSecrets(actual);
  const [left, right] = [comparable(wanted, hidden), comparable(actual, hidden)];
  const fields = new Set([...Object.keys(wanted), ...OPTIONAL_FIELDS]);
  // A mirror inherits it from an origin in the same account.
  if (wanted.mirror && isLocal(wanted.mirror)) fields.delete("mirrorDirect");
  return [...fields].filter((field) => !isDeepStrictEqual(left[field], right[field]));
}

/** The JetStream API tells that a remote has a secret, and nothing by which to compare it. */
export function hidesSecrets(config: Comparable): boolean {
  return hiddenSecrets(config).length > 0;
}

function hiddenSecrets({ metadata }: Comparable): string[] {
  return Object.keys(metadata).filter((key) => metadata[key] === REDACTED && REMOTE_KEY.test(key));
}

/** One spelling for what has several: nats-server rewrites times, and clients leave out a source that means all. */
function comparable(config: Comparable, hidden: readonly string[]): Record<string, unknown> {
  const metadata = Object.entries(digestSecrets(config.metadata))
    .filter(([key]) => !key.startsWith(RESERVED_METADATA))
    .map(([key, value]) => [key, hidden.includes(key) ? REDACTED : value] as const);
  return {
    ...config,
    metadata: new Map(metadata),
    startTime: parseTimeMicros(config.startTime ?? ""),
    subjectTransform: config.subjectTransform && comparableMapping(config.subjectTransform),
    mirror: config.mirror && comparableOrigin(config.mirror),
    sources: config.sources?.map(comparableOrigin),
  };
}

function comparableOrigin(origin: StreamOrigin): object {
  return {
    ...origin,
    startTime: parseTimeMicros(origin.startTime),
    transforms: origin.transforms.map(comparableMapping),
  };
}

function comparableMapping({ source, destination }: SubjectMapping): SubjectMapping {
  return { source: source || ">", destination };
}
