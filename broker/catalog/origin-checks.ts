import { BrokerError } from "../model/errors.ts";
import { filtersOf, isLocal, originsOf } from "../model/origins.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { filtersOverlap } from "../model/subjects.ts";
import type { Catalog } from "./catalog.ts";

/** Checks a config against the streams that it copies from, which need not exist yet, and fills in what it inherits. */
export function settleAmongOrigins(catalog: Catalog, account: string, config: StreamConfig, pedantic: boolean): void {
  const find = (name: string): StreamConfig | undefined =>
    name === config.name ? config : catalog.find(account, name)?.definition.config;
  for (const { name } of originsOf(config).filter(isLocal)) {
    const origin = find(name);
    if (!origin) continue;
    if (config.maxMessageBytes > 0 && config.maxMessageBytes < origin.maxMessageBytes)
      throw new BrokerError(config.mirror ? "mirrorMessageSizeTooSmall" : "sourceMessageSizeTooSmall");
    if (!config.mirror) continue;
    if (pedantic && config.mirrorDirect !== origin.allowDirect)
      throw new BrokerError("pedantic", "origin stream has direct get set, mirror has it disabled");
    config.mirrorDirect = origin.allowDirect;
  }
  if (formsCycle(config, find)) throw new BrokerError("streamInvalid", "detected cycle");
}

/**
 * Whether a way leads from the stream back to itself. As in nats-server, it is cut where a source filters out all the
 * subjects of the stream that it feeds, so two streams may exchange what each of them takes from publishers.
 */
function formsCycle(start: StreamConfig, find: (name: string) => StreamConfig | undefined): boolean {
  const reached = new Set([start]);
  for (const config of reached) {
    for (const origin of originsOf(config).filter(isLocal)) {
      const filters = filtersOf(origin);
      const takesOwn = filters.some((filter) => config.subjects.some((subject) => filtersOverlap(subject, filter)));
      const isOpen = config.mirror !== undefined || config === start || filters.length === 0 || takesOwn;
      if (origin.name === start.name && isOpen) return true;
      const next = find(origin.name);
      if (next) reached.add(next);
    }
  }
  return false;
}
