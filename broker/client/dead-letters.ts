import type { StoredMsg, StreamInfo } from "@nats-io/jetstream";
import { deadLetterSubjectOf } from "../model/dead-letter-rules.ts";
import { deathOf, type LetterOrigin } from "../model/dead-letter.ts";
import { partitioningOf, partitionNames, partitionOf } from "../model/partitions.ts";
import { filterContains } from "../model/subjects.ts";
import type { Client } from "./client.ts";
import { storedMessages } from "./stored-messages.ts";

export interface HeldLetter {
  /** The stream that has it now, and its sequence and time there. */
  holder: string;
  sequence: number;
  time: string;
  reason: string;
  origin: LetterOrigin;
  bytes: number;
}

/** Where to look for dead letters, and for whose. */
export interface LetterSearch {
  holders: StreamInfo[];
  /** Undefined for any stream's. */
  origins?: string[];
  /** The streams that may have more on their way. */
  senders: StreamInfo[];
}

/** A stream that sends dead letters stands for those, wherever they are. Any other stands for those that it holds. */
export async function planSearch(client: Client, name: string | undefined): Promise<LetterSearch> {
  const streams = await client.streams();
  const senders = name === undefined ? streams : [await client.stream(name)];
  const subjects = new Set<string>();
  for (const { config, state } of senders) {
    const consumers = state.consumer_count > 0 ? await client.consumers(config.name) : [];
    for (const each of [config, ...consumers.map((consumer) => consumer.config)]) {
      const subject = deadLetterSubjectOf(each);
      if (subject !== undefined) subjects.add(subject);
    }
  }
  const partsOf = (wholes: StreamInfo[]): Promise<StreamInfo[]> =>
    Promise.all(wholes.flatMap(partNames).map((part) => client.stream(part)));
  if (name !== undefined && subjects.size === 0) return { holders: await partsOf(senders), senders };
  const takes = (filter: string): boolean => [...subjects].some((subject) => filterContains(filter, subject));
  const holders = await partsOf(streams.filter(({ config }) => config.subjects?.some(takes)));
  return { holders, origins: name === undefined ? undefined : senders.flatMap(partNames), senders };
}

/** Letters die in a partition, and are held by one. */
function partNames({ config: { name, metadata = {} } }: StreamInfo): string[] {
  const isWhole = partitioningOf({ name, metadata }) && !partitionOf({ name, metadata });
  return isWhole ? partitionNames({ name, metadata }) : [name];
}

/** Oldest first, up to the holder's last message as of `planSearch`, so that one that dies again is not seen twice. */
export async function* heldLetters(client: Client, { holders, origins }: LetterSearch): AsyncGenerator<HeldLetter> {
  for (const { config, state } of holders) {
    for await (const message of storedMessages(client, config.name, { first: state.first_seq, last: state.last_seq })) {
      const letter = letterOf(config.name, message);
      if (letter && (origins?.includes(letter.origin.stream) ?? true)) yield letter;
    }
  }
}

function letterOf(holder: string, { header, seq, timestamp, data }: StoredMsg): HeldLetter | undefined {
  const death = deathOf((name) => header.get(name));
  return death && { holder, sequence: seq, time: timestamp, ...death, bytes: data.length };
}
