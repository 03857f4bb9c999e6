import { BrokerError, invalidIf } from "./errors.ts";
import { FeatureKey } from "./features.ts";
import { keepsSubjectsWhole, partitioningOf } from "./partitions.ts";
import type { StreamConfig } from "./stream-config.ts";

export function settleSchedules(config: StreamConfig, pedantic: boolean): void {
  if (config.allowSchedules === false) delete config.allowSchedules;
  if (!config.allowSchedules) return;
  if (config.mirror) throw new BrokerError("mirrorWithSchedules");
  if (config.sources) throw new BrokerError("sourceWithSchedules");
  invalidIf(config.allowCounters, "counter stream cannot use message schedules");
  // A schedule stores its messages in its own partition, so it must be able to share a key with its target.
  const key = partitioningOf(config)?.key;
  invalidIf(
    key !== undefined && !(key.startsWith("token:") && keepsSubjectsWhole(config)),
    `message scheduling in partitions needs a token as ${FeatureKey.partitionBy}, and no subject transform`,
  );
  // Sealing sets both of these, and ends all firing.
  if (config.sealed) return;
  invalidIf(config.discard === "new", "message scheduling cannot use discard new");
  invalidIf(pedantic && !config.allowRollup, "message scheduling cannot be set if roll-ups are disabled");
  config.allowRollup = true;
}
