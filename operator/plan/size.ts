import { brokersNeededFor } from "../../broker/model/replicas.ts";
import { ordinalOf } from "../objects/names.ts";
import { UNSCHEDULABLE } from "./pods.ts";
import { volumeOf, type Survey } from "./survey.ts";

/** For this long after a broker is ready, a stream that had no room may be placed already, and would count twice. */
const PLACING_MS = 15_000;

/** So many streams, alike in what they ask for. `maxBytes` is 0 or less without a limit. */
export interface Demand {
  replicas: number;
  storage: "file" | "memory";
  maxBytes: number;
  streams: number;
}

/** Of each broker. */
export type Capacity = Record<Demand["storage"], number>;

/** The fewest brokers, up to `most`, that hold these streams. No number helps one that is larger than a broker. */
function brokersFor(demands: readonly Demand[], capacity: Capacity, most: number): number {
  const widest = demands.reduce((count, { replicas }) => Math.max(count, brokersNeededFor(replicas)), 1);
  const reserving = demands
    .filter(({ storage, maxBytes, replicas }) => maxBytes > 0 && maxBytes <= capacity[storage] && replicas <= most)
    .sort((one, other) => other.maxBytes - one.maxBytes);
  let brokers = Math.min(widest, most);
  while (brokers < most && !fit(reserving, capacity, brokers)) brokers++;
  return brokers;
}

/** Spreads them evenly, the largest first, as the brokers would; a tighter packing would not be theirs. */
function fit(demands: readonly Demand[], capacity: Capacity, brokers: number): boolean {
  const free = {
    file: Array<number>(brokers).fill(capacity.file),
    memory: Array<number>(brokers).fill(capacity.memory),
  };
  for (const { replicas, storage, maxBytes, streams } of demands) {
    for (let placed = 0; placed < streams; placed++) {
      const room = free[storage].sort((one, other) => other - one);
      if (room[replicas - 1] < maxBytes) return false;
      for (let replica = 0; replica < replicas; replica++) room[replica] -= maxBytes;
    }
  }
  return true;
}

export interface SizeInput {
  minBrokers: number;
  maxBrokers: number;
  capacity: Capacity;
  /** What resources ask for, and those among them that the brokers have no room for. */
  asked: readonly Demand[];
  unplaced: readonly Demand[];
  /** What the status last said, for when neither the StatefulSet nor the brokers can be believed. */
  recordedBrokers: number;
}

export interface Size {
  /** How many pods there should be now. */
  brokers: number;
  /** What the bounds and the streams call for. */
  wanted: number;
}

export function planSize(survey: Survey, input: SizeInput): Size {
  const { minBrokers, maxBrokers, capacity, asked, unplaced } = input;
  const { health, replicas, recordedId } = survey;
  // Clients make streams too, and a deleted resource may leave its stream.
  const held = health?.demands ?? [];
  let brokers = countExisting(survey, input.recordedBrokers);
  const hadTheirChance = survey.pods.every(({ ready, sinceMs }) => ready && survey.nowMs - sinceMs >= PLACING_MS);
  const wanted = Math.max(
    minBrokers,
    brokersFor(asked, capacity, maxBrokers),
    brokersFor(held, capacity, maxBrokers),
    Math.min(brokersFor([...held, ...unplaced], capacity, maxBrokers), hadTheirChance ? Infinity : brokers),
  );
  while (brokers > wanted && mayGo(survey, brokers - 1)) brokers--;
  // Founders must agree on who they are.
  const founding = replicas !== undefined && !recordedId;
  return { wanted, brokers: founding ? brokers : Math.max(wanted, brokers) };
}

/** Not from the StatefulSet alone, which someone may have scaled down or deleted. */
function countExisting({ replicas, volumes, health }: Survey, recordedBrokers: number): number {
  const reaching = (names: readonly { name: string }[]): number =>
    Math.max(0, ...names.map(({ name }) => ordinalOf(name) + 1 || 0));
  // Volumes that an earlier cluster of this name left hold votes, so each needs its broker back.
  const kept = replicas ?? reaching(volumes.filter(({ terminating }) => !terminating));
  return Math.max(kept, health ? reaching(health.brokers.filter(({ drain }) => drain !== "done")) : recordedBrokers);
}

function mayGo(survey: Survey, ordinal: number): boolean {
  const { health, pods, recordedId } = survey;
  const member = health?.brokers.find(({ name }) => ordinalOf(name) === ordinal);
  const pod = pods.find(({ name }) => ordinalOf(name) === ordinal);
  if (member) return member.drain === "done";
  // One that runs may be about to join.
  if (health) return pod?.ip === undefined;
  return !recordedId && pod?.trouble?.reason === UNSCHEDULABLE && volumeOf(survey, pod.name)?.phase !== "Bound";
}
