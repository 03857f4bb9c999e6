import type { Slice } from "../model/bytes.ts";
import type { EntryRun, LogPosition, Member } from "../model/entry.ts";
import type { RaftMessage } from "./messages.ts";

/** The log as consensus sees it. */
export interface RaftLog {
  readonly firstIndex: number;
  readonly lastIndex: number;
  readonly syncedIndex: number;
  readonly markedIndex: number;
  /** Set while damage has taken entries that this replica vouched for: where its log once ended. */
  readonly shortOf: LogPosition | undefined;
  /** The latest in the log, committed or not. */
  readonly members: readonly Member[];
  readonly membersIndex: number;
  /** For an index from just before `firstIndex` on: its term, and where that term begins. */
  termStartAt(index: number): { index: number; term: number };
  /** Some entries from this one on. Undefined while they are being read, after which the driver calls `replicate`. */
  entries(firstIndex: number): EntryRun | undefined;
  append(entries: Slice): void;
  appendMembers(term: number, members: readonly Member[]): void;
}

export interface RaftPorts {
  /** May be lost. Must not leave before the latest `saveVote` is durable. */
  send(broker: string, message: RaftMessage): void;
  saveVote(term: number, vote: string): void;
  /** Drops the entries after this one. Raft gets no input until the driver calls `logReplaced`. */
  truncate(lastIndex: number): void;
  /** Fetches that broker's checkpoint and segments, unless it already does, and then calls `logReplaced`. */
  catchUp(broker: string): void;
  /** Whether the broker is connected and its heartbeats arrive. */
  reachable(broker: string): boolean;
  fraction(): number;
}

export function majorityOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}
