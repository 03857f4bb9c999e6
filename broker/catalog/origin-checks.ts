import { BrokerError } from "../model/errors.ts";
import { isLocal, originsOf } from "../model/origins.ts";
import { needsPartition } from "../model/partitions.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { Catalog } from "./catalog.ts";
import { mayLoop } from "./origin-loops.ts";

/** Checks a config against the streams that it copies from, which need not exist yet, and fills in what it inherits. */
export function settleAmongOrigins(catalog: Catalog, account: string, config: StreamConfig, pedantic: boolean): void {
  const find = (name: string): StreamConfig | undefined =>
    name === config.name ? config : catalog.find(account, name)?.definition.config;
  for (const { name } of originsOf(config).filter(isLocal)) {
    if (name === config.name) throw new BrokerError("streamInvalid", "detected cycle");
    const partition = catalog.partitionsOf(account, name).at(0);
    if (partition) throw needsPartition(partition.definition.config, "a mirror or source");
    const origin = find(name);
    if (!origin) continue;
    if (config.maxMessageBytes > 0 && config.maxMessageBytes < origin.maxMessageBytes)
      throw new BrokerError(config.mirror ? "mirrorMessageSizeTooSmall" : "sourceMessageSizeTooSmall");
    if (!config.mirror) continue;
    if (pedantic && config.mirrorDirect !== origin.allowDirect)
      throw new BrokerError("pedantic", "origin stream has direct get set, mirror has it disabled");
    config.mirrorDirect = origin.allowDirect;
  }
  if (mayLoop(config, find)) throw new BrokerError("streamInvalid", "detected cycle");
}
