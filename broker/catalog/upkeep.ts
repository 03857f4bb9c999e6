import { betterBrokers, planLeaders, type LeaderMove } from "./balance.ts";
import type { Catalog, CatalogChange, StreamRecord } from "./catalog.ts";
import { largestFirst, withHeirs } from "./drain.ts";
import { movedTo } from "./moves.ts";
import type { Presence } from "./placement.ts";
import { isPermitSpent } from "./stop-permit.ts";
import { isWhole, surveyGroups, type BrokerReport } from "./survey.ts";

/** Streams that copy replicas at one time, and leaders that are moved in one round. */
export const MAX_MOVES = 16;

export interface UpkeepRound {
  reports: BrokerReport[];
  /** Brokers that have been away for longer than they are waited for. */
  overdue: string[];
  balance: boolean;
}

export interface UpkeepPlan {
  changes: CatalogChange[];
  leaders: LeaderMove[];
  /** Whether a later round may find work although no broker, leader or record has changed. */
  unsettled: boolean;
}

/** What the catalog's leader does next by itself. While a broker may stop, only drains go on. */
export function planUpkeep(actual: Catalog, { reports, overdue, balance }: UpkeepRound, view: Presence): UpkeepPlan {
  if (isPermitSpent(actual, reports)) return { changes: [{ kind: "stopPermit" }], leaders: [], unsettled: true };
  const catalog = actual.clone();
  const changes: CatalogChange[] = [];
  const make = (change: CatalogChange): void => {
    changes.push(change);
    catalog.apply(change);
  };
  const holder = catalog.stopPermit?.broker;
  for (const { away, ...broker } of actual.brokers.values()) {
    const online = view.isOnline(broker.id);
    if (away && online) make({ kind: "broker", broker });
    if (!away && !online && !holder && overdue.includes(broker.id)) {
      make({ kind: "broker", broker: { ...broker, away: true } });
    }
  }

  const groups = surveyGroups(catalog, reports);
  const led = new Set(groups.flatMap(({ stream, roll }) => (roll && stream && !stream.restoring ? stream.id : [])));
  const whole = groups.flatMap((group) =>
    group.stream && led.has(group.stream.id) && isWhole(group) ? group.stream : [],
  );
  // A group that waits for a broker or for a leader copies nothing, and must not hold the others up.
  const copying = groups.filter(
    (group) => group.stream && group.roll && !isWhole(group) && group.placed.every((id) => view.isOnline(id)),
  );
  const move = (stream: StreamRecord, brokers: string[] | undefined): void => {
    if (brokers?.some((id) => !stream.brokers.includes(id))) make({ kind: "stream", stream: movedTo(stream, brokers) });
  };
  const mayMove = (): boolean => copying.length + changes.length < MAX_MOVES;
  const availableTo = (stream: StreamRecord) => (id: string) =>
    view.isOnline(id) && id !== holder && !catalog.tombstones.get(stream.id)?.includes(id);
  const mustGo = (id: string): boolean => {
    const broker = catalog.brokers.get(id);
    return broker?.draining === true || (!holder && (!broker || broker.away === true));
  };
  for (const stream of largestFirst(catalog)) {
    if (mayMove() && led.has(stream.id)) move(stream, withHeirs(catalog, stream, mustGo, availableTo(stream)));
  }

  const everyoneHere = [...catalog.brokers.values()].every(({ id, away }) => away ?? view.isOnline(id));
  const evacuating = changes.length > 0;
  const balancing = balance && !holder && everyoneHere && !evacuating;
  for (const stream of balancing ? whole : []) {
    if (mayMove()) move(stream, betterBrokers(catalog, stream, availableTo(stream), view));
  }
  const leaders = balancing && changes.length === 0 && mayMove() ? planLeaders(catalog, whole, view, MAX_MOVES) : [];
  // A leader is known a moment before it can report.
  const unreported = groups.some(({ stream, roll }) => !roll && (!stream || view.leaderOf(stream.id) !== undefined));
  const returning = holder !== undefined && view.isOnline(holder);
  return { changes, leaders, unsettled: copying.length + leaders.length > 0 || unreported || returning };
}
