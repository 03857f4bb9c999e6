import type { Presence } from "../catalog/placement.ts";
import type { BrokerReport } from "../catalog/survey.ts";
import type { Replica } from "../group/replica.ts";
import { rollOf } from "../group/steward.ts";
import type { CatalogSeat } from "./catalog-seat.ts";
import type { LocalStreams } from "./local-streams.ts";
import type { ClusterParts } from "./parts.ts";
import { TICK_MS } from "./peers.ts";
import { CATALOG_GROUP } from "../model/upkeep-contract.ts";

/** Asks every broker how the groups that it leads are doing, and answers for this one. It writes nothing. */
export class Surveyor {
  readonly #parts: ClusterParts;
  readonly #seat: CatalogSeat;
  readonly #local: LocalStreams;
  readonly #run: string;

  constructor(parts: ClusterParts, seat: CatalogSeat, local: LocalStreams) {
    this.#parts = parts;
    this.#seat = seat;
    this.#local = local;
    this.#run = parts.environment.host.random.id();
    parts.calls.serve("report", async () => ({ kind: "answered", reply: this.#report() }));
  }

  /** Of the brokers that answer. */
  async survey(): Promise<BrokerReport[]> {
    const { calls, links } = this.#parts;
    const { catalog, clusterId } = this.#seat;
    const view: Presence = links.presence;
    const answers = await Promise.all([...catalog.brokers.keys()].map((id) => calls.call(id, "report", null)));
    const reports = answers.flatMap((answer) => (answer.kind === "answered" ? answer.reply : []));
    for (const { broker, led } of reports) {
      // A leader that has been deposed may not know it yet.
      const leads = (group: string): boolean => view.leaderOf(group === CATALOG_GROUP ? clusterId : group) === broker;
      for (const roll of led) roll.groups = roll.groups.filter(leads);
    }
    return reports;
  }

  #report(): BrokerReport {
    const { identity, ticker } = this.#parts;
    const led = new Map<string, BrokerReport["led"][number]>();
    const add = (group: string, replica: Replica | undefined): void => {
      const leader = replica?.raft.leader;
      if (!leader?.established) return;
      const roll = rollOf(leader, identity.id);
      const key = JSON.stringify(roll);
      const entry = led.get(key) ?? { ...roll, groups: [] };
      led.set(key, entry);
      entry.groups.push(group);
    };
    add(CATALOG_GROUP, this.#seat.replica);
    for (const { id, replica } of this.#local.streams.values()) add(id, replica);
    return { broker: identity.id, run: this.#run, upMs: ticker.ticks * TICK_MS, led: [...led.values()] };
  }
}
