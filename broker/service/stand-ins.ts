import type { StreamRecord } from "../catalog/catalog.ts";
import type { Gateway } from "../cluster/gateway.ts";
import { filtersOf, isLocal } from "../model/origins.ts";
import type { StreamOrigin } from "../model/stream-config.ts";
import type { Cluster } from "./cluster.ts";

/** Finds an account's mirrors by the name of their origin, to answer its direct gets where it cannot. */
export class StandIns {
  readonly #cluster: Cluster;
  readonly #account: string;
  readonly #mirrors = new Map<string, StreamRecord[]>();
  #version = -1;

  constructor(cluster: Cluster, account: string) {
    this.#cluster = cluster;
    this.#account = account;
  }

  /** The stream and its mirrors, or nothing if it has none. */
  alternates(origin: string): string[] {
    const local = this.#mirrorsOf(origin).filter((record) => isLocal(mirrorOf(record)));
    return local.length === 0 ? [] : [origin, ...local.map(({ definition }) => definition.config.name).sort()];
  }

  /**
   * A mirror may be behind, so none answers while the origin has a leader or can elect one. One that holds only a part
   * would deny what the origin has, and answers only for an origin that is not in this account.
   */
  find(name: string, origin: Gateway | undefined): Gateway | undefined {
    const { parts, directory, seat } = this.#cluster;
    if (origin ? this.mayAnswer(origin.record) : seat.catalog.has(this.#account, name)) return undefined;
    const mirror = this.#mirrorsOf(name).find(
      (record) =>
        record.definition.config.mirrorDirect &&
        !record.restoring &&
        parts.links.leaderOf(record.id) !== undefined &&
        (!origin || isWhole(mirrorOf(record))),
    );
    return mirror && directory.find(this.#account, mirror.definition.config.name);
  }

  mayAnswer({ id, brokers }: StreamRecord): boolean {
    const { links } = this.#cluster.parts;
    return (
      links.leaderOf(id) !== undefined || brokers.filter((each) => links.reachable(each)).length > brokers.length / 2
    );
  }

  #mirrorsOf(origin: string): StreamRecord[] {
    const { directory, seat } = this.#cluster;
    if (this.#version !== directory.version) {
      this.#version = directory.version;
      this.#mirrors.clear();
      for (const record of seat.catalog.streamsOf(this.#account)) {
        const name = record.definition.config.mirror?.name;
        if (name !== undefined) this.#mirrors.set(name, [...(this.#mirrors.get(name) ?? []), record]);
      }
    }
    return this.#mirrors.get(origin) ?? [];
  }
}

function mirrorOf({ definition }: StreamRecord): StreamOrigin {
  return definition.config.mirror as StreamOrigin;
}

function isWhole(origin: StreamOrigin): boolean {
  const { transforms, startSequence, startTime, consumer } = origin;
  const selects = filtersOf(origin).length + transforms.length + startSequence > 0 || startTime !== "";
  return isLocal(origin) && !selects && !consumer;
}
