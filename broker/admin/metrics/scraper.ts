import { setImmediate as nextTurn } from "node:timers/promises";
import { collectDefaultMetrics, Registry } from "prom-client";
import type { ReplicaStatus, StoreStatus } from "../../model/info.ts";
import { untypeFalseCounters } from "../../model/process-metrics.ts";
import type { StreamService } from "../../service/streams.ts";
import type { Reply } from "../route.ts";
import { EventLoopDelays } from "./event-loop.ts";
import { Exposition, type Row } from "./exposition.ts";
import * as families from "./families.ts";
import { rowsOf } from "./rows.ts";

/** After a metric of this many characters, the broker's other work gets a turn. */
const LONG_TEXT = 32 * 1024;

/** These are the process's and cannot be stopped, so brokers in one process share them. */
const delays = EventLoopDelays.watch();
const processRegistry = new Registry();
collectDefaultMetrics({ register: processRegistry });

/** Answers one broker's `/metrics`, from counters that the lower layers keep anyway. */
export class Scraper {
  readonly #streams: StreamService | undefined;
  readonly #traffic: () => families.TrafficCounters;
  readonly #withNames = new Exposition();
  readonly #withoutNames = new Exposition();

  constructor(streams: StreamService | undefined, traffic: () => families.TrafficCounters) {
    this.#streams = streams;
    this.#traffic = traffic;
  }

  async scrape(named: boolean): Promise<Reply> {
    let body = untypeFalseCounters(await processRegistry.metrics());
    for (const family of this.#ownMetrics(named)) {
      for (const metric of family) {
        body += metric;
        if (metric.length > LONG_TEXT) await nextTurn();
      }
    }
    return { status: 200, headers: { "content-type": processRegistry.contentType }, body };
  }

  #ownMetrics(named: boolean): Iterable<string>[] {
    const streams = this.#streams;
    const page = named ? this.#withNames : this.#withoutNames;
    const ready = streams?.notReadyReason() === undefined;
    const broker = page.write(families.BROKER, [{ source: { ...this.#traffic(), ready, delays } }]);
    if (!streams) return [broker];
    const store = streams.localStore();
    const replicas = streams.localReplicas();
    const rows = rowsOf(replicas, named);
    return [
      broker,
      page.write(families.CLUSTER, [{ source: streams.cluster() }]),
      page.write(families.STORE, store ? [{ source: store }] : []),
      page.write(families.STORAGE, store ? storageRows(store, replicas) : []),
      page.write(families.REPLICA, rows.replicas),
      page.write(families.FOLLOWER, rows.followers),
      page.write(families.CONSUMER, rows.consumers),
      page.write(families.ORIGIN, rows.origins),
      page.write(families.OVERFLOW, rows.overflow),
    ];
  }
}

function storageRows({ allowances, counters }: StoreStatus, replicas: ReplicaStatus[]): Row<families.Storage>[] {
  return allowances.map((allowance) => {
    const { storage } = allowance;
    const usedBytes = replicas.reduce((sum, replica) => sum + (replica.storage === storage ? replica.bytes : 0), 0);
    return { source: { ...allowance, usedBytes, commits: counters.commits[storage] }, labels: [storage] };
  });
}
