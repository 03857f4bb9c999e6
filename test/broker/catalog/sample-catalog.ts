import { Catalog, holdersOf, type BrokerRecord, type CatalogChange } from "../../../broker/catalog/catalog.ts";
import { catalogPlacement, type ClusterView } from "../../../broker/catalog/placement.ts";
import type { BrokerReport, Roll } from "../../../broker/catalog/survey.ts";
import type { StreamDraft } from "../../../broker/model/stream-config.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";
import { CATALOG_GROUP } from "../../../broker/model/upkeep-contract.ts";

/** Brokers are letters, whose names are their ids. */
export interface Sketch {
  brokers?: string;
  records?: Record<string, Partial<BrokerRecord>>;
  /** Each stream's brokers, the leader first, and after a minus those that are leaving. */
  streams?: Record<string, string>;
  configs?: Record<string, Partial<StreamDraft>>;
  offline?: string;
  /** By group: the voters, where they are not its brokers; the voters that are behind. */
  voters?: Record<string, string>;
  behind?: Record<string, string>;
  leaderless?: string[];
  permit?: string;
  restarted?: string;
}

export const brokerOf = (id: string): BrokerRecord => ({
  id,
  name: id,
  tags: [],
  maxMemoryBytes: 100,
  maxStorageBytes: 100,
  version: 1,
});

export class Sample {
  readonly catalog = new Catalog();
  readonly leaders = new Map<string, string>();
  readonly view: ClusterView;
  readonly #sketch: Sketch;

  constructor(sketch: Sketch) {
    const { brokers = "abc", records = {}, streams = {}, configs = {}, offline = "", permit } = sketch;
    this.#sketch = sketch;
    for (const id of brokers) this.catalog.apply({ kind: "broker", broker: { ...brokerOf(id), ...records[id] } });
    for (const [id, where] of Object.entries(streams)) {
      const [placed, leaving = []] = where.split("-").map((letters) => letters.split(""));
      const config = settleStream({ name: id, replicas: placed.length, ...configs[id] }, false);
      const definition = { config, revision: 1, createdMicros: 0 };
      const stream = { id, account: "", definition, brokers: placed, leaving, epoch: 1, founders: [] };
      this.catalog.apply({ kind: "stream", stream });
      if (!sketch.leaderless?.includes(id)) this.leaders.set(id, placed[0]);
    }
    if (permit) this.catalog.apply({ kind: "stopPermit", permit: { broker: permit, run: "first" } });
    const isOnline = (id: string) => !offline.includes(id);
    this.view = { clusterName: "test", growing: false, isOnline, leaderOf: (id) => this.leaders.get(id) };
  }

  get reports(): BrokerReport[] {
    const { voters = {}, behind = {}, leaderless = [], restarted = "" } = this.#sketch;
    const roll = (group: string, usual: string[]): Roll & { groups: string[] } => {
      const all = voters[group]?.split("") ?? usual;
      const current = all.filter((id) => this.view.isOnline(id) && !behind[group]?.includes(id));
      return { voters: all, current, changing: false, groups: leaderless.includes(group) ? [] : [group] };
    };
    const streams = [...this.catalog.streams.values()].map((stream) => roll(stream.id, holdersOf(stream)));
    const led = [roll(CATALOG_GROUP, catalogPlacement(this.catalog).voters), ...streams];
    return [...this.catalog.brokers.keys()]
      .filter((id) => this.view.isOnline(id))
      .map((broker, position) => ({
        broker,
        run: restarted.includes(broker) ? "second" : "first",
        upMs: 0,
        led: position === 0 ? led : [],
      }));
  }

  apply(changes: Iterable<CatalogChange>): this {
    for (const change of changes) this.catalog.apply(change);
    return this;
  }

  /** In the form of a sketch. */
  get streams(): Record<string, string> {
    return Object.fromEntries(
      [...this.catalog.streams.values()].map(({ id, brokers, leaving }) => [
        id,
        brokers.join("") + (leaving.length > 0 ? `-${leaving.join("")}` : ""),
      ]),
    );
  }
}

/** The message of a refusal, in place of the result. */
export function orRefusal<Result>(decide: () => Result): Result | string {
  try {
    return decide();
  } catch (error) {
    return (error as Error).message;
  }
}
