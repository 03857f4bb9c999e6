import type { Catalog, StreamRecord } from "./catalog.ts";
import { heirOf } from "./moves.ts";
import { hasTags, type Presence } from "./placement.ts";
import { crowding } from "./spread.ts";

export interface LeaderMove {
  stream: StreamRecord;
  to: string;
}

/**
 * The stream's brokers with one exchanged, if that meets its tags, or else spreads it better, or else evens the load
 * at no cost to the spread. Each move lowers one of those sums and raises no earlier one, so moves come to an end.
 */
export function betterBrokers(
  catalog: Catalog,
  stream: StreamRecord,
  available: (broker: string) => boolean,
  view: Presence,
): string[] | undefined {
  const load = (id: string): number => catalog.loadOf(id).replicas;
  const leads = (id: string): number => Number(view.leaderOf(stream.id) === id);
  const siblings = catalog.siblingsOf(stream.account, stream.definition.config);
  const siblingsOn = (id: string): number => siblings.filter(({ brokers }) => brokers.includes(id)).length;
  // A broker that has yet to be located only seems to be somewhere else.
  const located = [...catalog.brokers.values()].every(({ id, location }) => location || !available(id));
  for (const from of stream.brokers.toSorted((one, other) => load(other) - load(one) || leads(one) - leads(other))) {
    const kept = stream.brokers.filter((id) => id !== from);
    const heir = heirOf(catalog, stream, kept, (id) => id !== from && available(id));
    const record = catalog.brokers.get(from);
    if (heir === undefined || !record) continue;
    const relief = crowding(catalog, from, kept) - crowding(catalog, heir, kept);
    const evens = load(from) - load(heir) >= 2 && siblingsOn(heir) <= siblingsOn(from);
    const better = (located && relief > 0) || (relief >= 0 && evens);
    if (better || !hasTags(record, stream.definition.config)) {
      return stream.brokers.map((id) => (id === from ? heir : id));
    }
  }
  return undefined;
}

/**
 * Of the `movable` streams, those whose leader leads at least two more than another of their brokers. The partitions
 * of one stream are evened out among themselves first.
 */
export function planLeaders(
  catalog: Catalog,
  movable: readonly StreamRecord[],
  view: Presence,
  limit: number,
): LeaderMove[] {
  const counts = new Map<string | undefined, number>();
  const led = (broker: string | undefined): number => counts.get(broker) ?? 0;
  const count = (broker: string | undefined, change: number): void => void counts.set(broker, led(broker) + change);
  for (const id of catalog.streams.keys()) count(view.leaderOf(id), 1);
  const waiting = new Set(movable.filter(({ id }) => view.leaderOf(id) !== undefined));
  const siblingWeight = catalog.streams.size + 2;
  const moves: LeaderMove[] = [];
  const leaderOf = ({ id }: StreamRecord): string | undefined =>
    moves.find(({ stream }) => stream.id === id)?.to ?? view.leaderOf(id);
  while (moves.length < limit) {
    let best: LeaderMove | undefined;
    let widestGap = 1;
    for (const stream of waiting) {
      const from = view.leaderOf(stream.id);
      const siblingLeaders = catalog.siblingsOf(stream.account, stream.definition.config).map(leaderOf);
      const siblingsLed = (broker: string | undefined): number => siblingLeaders.filter((id) => id === broker).length;
      for (const to of stream.brokers) {
        const gap = (siblingsLed(from) - siblingsLed(to)) * siblingWeight + led(from) - led(to);
        if (gap > widestGap && !catalog.brokers.get(to)?.draining) [best, widestGap] = [{ stream, to }, gap];
      }
    }
    if (!best) break;
    waiting.delete(best.stream);
    count(view.leaderOf(best.stream.id), -1);
    count(best.to, 1);
    moves.push(best);
  }
  return moves;
}
