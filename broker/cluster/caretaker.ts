import type { LeaderMove } from "../catalog/balance.ts";
import { holdersOf } from "../catalog/catalog.ts";
import { isWhole, surveyGroups } from "../catalog/survey.ts";
import { planUpkeep } from "../catalog/upkeep.ts";
import { ignoreRefusal } from "../model/errors.ts";
import type { CatalogSeat } from "./catalog-seat.ts";
import type { LocalStreams } from "./local-streams.ts";
import type { ClusterParts } from "./parts.ts";
import { TICK_MS } from "./peers.ts";
import type { Surveyor } from "./surveyor.ts";

const ROUND_TICKS = 3;
const STRAY_TICKS = 20;
/** Balancing waits until the brokers have stayed as they are for this long, so that it keeps out of a roll. */
const CALM_TICKS = 30;

/** Does the rounds of upkeep while this broker leads the catalog. It asks nothing of anyone while nothing changes. */
export class Caretaker {
  readonly #parts: ClusterParts;
  readonly #seat: CatalogSeat;
  readonly #local: LocalStreams;
  readonly #surveyor: Surveyor;
  /** Every broker counts, so that a new leader of the catalog need not begin again. */
  #awayTicks = new Map<string, number>();
  #brokersSeen = "";
  #calmTicks = 0;
  #claimsTotal = 0;
  /** All that the last round depended on, if it left nothing to do. */
  #settledAt = "";
  #working = false;

  constructor(parts: ClusterParts, seat: CatalogSeat, local: LocalStreams, surveyor: Surveyor) {
    this.#parts = parts;
    this.#seat = seat;
    this.#local = local;
    this.#surveyor = surveyor;
    parts.links.claimWatchers.push(() => this.#claimsTotal++);
  }

  tick(): void {
    const { ticker, rebuildAfterMs = Infinity, environment } = this.#parts;
    if (ticker.ticks % STRAY_TICKS === 0) this.#reportStrays().catch(environment.failed);
    if (ticker.ticks % ROUND_TICKS !== 0) return;
    this.#watchBrokers();
    const { replica, appliedIndex } = this.#seat;
    if (this.#working || !replica?.raft.leader?.established) return;
    const overdue = [...this.#awayTicks].filter(([, ticks]) => ticks * TICK_MS > rebuildAfterMs).map(([id]) => id);
    const balance = this.#parts.balance === true && this.#calmTicks >= CALM_TICKS;
    const situation = [appliedIndex, this.#claimsTotal, this.#brokersSeen, balance, ...overdue].join();
    if (situation === this.#settledAt || !(balance || overdue.length > 0 || this.#hasDuties)) return;
    this.#working = true;
    this.#round(overdue, balance).then((settled) => {
      this.#settledAt = settled ? situation : "";
      this.#working = false;
    }, environment.failed);
  }

  get #hasDuties(): boolean {
    const { stopPermit, brokers, streams } = this.#seat.catalog;
    if (stopPermit || [...brokers.values()].some(({ draining, away }) => draining ?? away)) return true;
    return [...streams.values()].some((stream) => stream.brokers.some((id) => !brokers.has(id)));
  }

  #watchBrokers(): void {
    const { brokers, stopPermit } = this.#seat.catalog;
    const away = [...brokers.keys()].filter((id) => !this.#parts.links.reachable(id));
    // The first round that finds a broker away may come just after it went.
    this.#awayTicks = new Map(away.map((id) => [id, (this.#awayTicks.get(id) ?? -ROUND_TICKS) + ROUND_TICKS]));
    const seen = JSON.stringify([away, stopPermit, ...brokers.values()]);
    this.#calmTicks = seen === this.#brokersSeen ? this.#calmTicks + ROUND_TICKS : 0;
    this.#brokersSeen = seen;
  }

  /** Resolves to whether it found nothing to do or to wait for. */
  async #round(overdue: string[], balance: boolean): Promise<boolean> {
    const { links, environment } = this.#parts;
    const round = { reports: await this.#surveyor.survey(), overdue, balance };
    const { changes, leaders, unsettled } = planUpkeep(this.#seat.catalog, round, links.presence);
    // It is planned again there, on a catalog that may be further.
    if (changes.length > 0 && (await this.#seat.suggest({ kind: "upkeep", round }, 0))) {
      for (const change of changes) {
        if (change.kind !== "broker" || !change.broker.away) continue;
        environment.logger.warn(
          { broker: change.broker.name },
          "A broker stays away: rebuilding its replicas elsewhere",
        );
      }
    }
    await Promise.all(leaders.map((move) => this.#moveLeader(move)));
    return changes.length === 0 && !unsettled;
  }

  /** A broker that was removed while it was away was never told to delete what had moved. Every broker looks for that. */
  async #reportStrays(): Promise<void> {
    const broker = this.#parts.identity.id;
    const seat = this.#seat;
    const isStray = (id: string): boolean => {
      const record = seat.catalog.streams.get(id);
      if (!record || holdersOf(record).includes(broker) || seat.catalog.tombstones.get(id)?.includes(broker))
        return false;
      // A replica of an earlier epoch may have what a recovery gave up.
      return record.epoch === this.#local.streams.get(id)?.replica.address.epoch;
    };
    if (seat.leader === undefined || ![...this.#local.streams.keys()].some(isStray)) return;
    const reports = await this.#surveyor.survey();
    for (const group of surveyGroups(seat.catalog, reports)) {
      const { stream, roll } = group;
      if (!stream || !isStray(stream.id) || !isWhole(group) || roll?.changing) continue;
      void seat.suggest({ kind: "surplus", id: stream.id, revision: stream.definition.revision, broker }, 0);
    }
  }

  async #moveLeader({ stream, to }: LeaderMove): Promise<void> {
    const { links, calls } = this.#parts;
    const claim = links.leaderOf(stream.id);
    const preferred = this.#seat.catalog.brokers.get(to)?.name;
    if (!claim || preferred === undefined) return;
    const { broker, ...address } = claim;
    // The next round sees what has changed.
    await calls.call(broker, "stream", { ...address, name: "stepDown", request: { preferred } }).catch(ignoreRefusal);
  }
}
