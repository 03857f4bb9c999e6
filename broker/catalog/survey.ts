import { holdersOf, type Catalog, type StreamRecord } from "./catalog.ts";
import { catalogPlacement } from "./placement.ts";
import { CATALOG_GROUP } from "../model/upkeep-contract.ts";

/** A group's members, by broker, as its leader sees them. */
export interface Roll {
  voters: string[];
  /** The voters that have caught up and keep up, the leader included. */
  current: string[];
  /** Whether the last change of members has yet to commit. */
  changing: boolean;
}

/** What one broker says of itself and of the groups that it leads. */
export interface BrokerReport {
  broker: string;
  /** New with each start. */
  run: string;
  upMs: number;
  /** Groups with the same roll share an entry. */
  led: (Roll & { groups: string[] })[];
}

/** What the catalog intends for a group, beside what its leader reports. */
export interface SurveyedGroup {
  /** Undefined for the catalog. */
  stream: StreamRecord | undefined;
  name: string;
  /** For a sentence. */
  title: string;
  placed: readonly string[];
  /** Those that may have a vote. */
  holders: readonly string[];
  /** Undefined without a leader. */
  roll: Roll | undefined;
}

/** The catalog comes first. */
export function surveyGroups(catalog: Catalog, reports: readonly BrokerReport[]): SurveyedGroup[] {
  const rolls = new Map<string, Roll>();
  for (const roll of reports.flatMap(({ led }) => led)) for (const group of roll.groups) rolls.set(group, roll);
  const placed = catalogPlacement(catalog).voters;
  const roll = rolls.get(CATALOG_GROUP);
  const holders = roll ? [...new Set([...placed, ...roll.voters])] : [...catalog.brokers.keys()];
  const streams = [...catalog.streams.values()].map((stream) => {
    const { name } = stream.definition.config;
    const title = `stream ${name}`;
    return { stream, name, title, placed: stream.brokers, holders: holdersOf(stream), roll: rolls.get(stream.id) };
  });
  return [{ stream: undefined, name: CATALOG_GROUP, title: CATALOG_GROUP, placed, holders, roll }, ...streams];
}

/** Whether it is on the brokers that it should be on, and on no others, and all have caught up. */
export function isWhole({ placed, holders, roll }: SurveyedGroup): boolean {
  return (
    holders.length === placed.length &&
    roll?.voters.length === placed.length &&
    placed.every((broker) => roll.current.includes(broker))
  );
}

/** Whether the others could commit without that broker, even if it got a vote in the meantime. */
export function canSpare({ voters, current }: Roll, broker: string): boolean {
  return current.filter((other) => other !== broker).length > new Set([...voters, broker]).size / 2;
}
