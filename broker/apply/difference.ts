import { isDeepStrictEqual } from "node:util";
import { isLocal } from "../model/origins.ts";
import { digestSecrets } from "../model/remote-secrets.ts";
import type { StreamOrigin } from "../model/stream-config.ts";

/** The brokers add these keys to metadata themselves. */
const RESERVED_METADATA = "_nats.";

/** Fields that a config lacks unless they are set. */
const OPTIONAL_FIELDS = ["placement", "subjectTransform", "republish", "mirror", "sources", "allowSchedules"];

interface Config {
  metadata: Record<string, string>;
  mirror?: StreamOrigin;
}

/** The fields in which `actual` is not as `wanted`. Those that only a newer broker knows are left alone. */
export function differingFields<Settled extends Config>(wanted: Settled, actual: Settled): string[] {
  const [left, right] = [comparable(wanted), comparable(actual)];
  const fields = new Set([...Object.keys(left), ...OPTIONAL_FIELDS]);
  // A mirror inherits it from an origin in the same account.
  if (wanted.mirror && isLocal(wanted.mirror)) fields.delete("mirrorDirect");
  return [...fields].filter((field) => !isDeepStrictEqual(left[field], right[field]));
}

function comparable(config: Config): Record<string, unknown> {
  const metadata = Object.entries(digestSecrets(config.metadata)).filter(([key]) => !key.startsWith(RESERVED_METADATA));
  return { ...config, metadata: new Map(metadata) };
}
