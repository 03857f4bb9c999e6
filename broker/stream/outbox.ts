import { ByteWriter } from "../model/byte-writer.ts";
import { Region } from "../model/bytes.ts";
import { readDeadLetter, type DeadLetter } from "../model/dead-letter.ts";
import { recordLength } from "../model/records.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import { SequenceSet } from "./sequence-set.ts";

/** With this many letters waiting, or this many bytes of them, the stream refuses publishes. */
export const MAX_WAITING_LETTERS = 100_000;
const MAX_WAITING_BYTES = 64 * 1024 * 1024;

/** The target has committed a route's letters up to this number. */
export type Dispatch = [route: string, upTo: number];

interface Route {
  /** That of its newest letter. */
  target: string;
  records: ByteWriter;
  start: number;
}

/** The dead letters that their targets have yet to commit. Only records change it. */
export class Outbox {
  size = 0;
  bytes = 0;
  lastNumber = 0;
  /** The share of its bound that is used. Acks are never refused, so it may pass 1. */
  load = 0;
  /** Their messages, which stay in the log though they may have left the stream. */
  readonly pinned: SequenceSet = new SequenceSet();
  readonly #routes = new Map<string, Route>();
  /** For a message that several letters wait for, how many beyond the first. */
  readonly #shared = new Map<number, number>();

  routes(): string[] {
    return [...this.#routes.keys()];
  }

  /** Undefined if nothing waits on the route. */
  targetOf(route: string): string | undefined {
    return this.#routes.get(route)?.target;
  }

  *letters(route: string): Generator<DeadLetter> {
    const { records, start } = this.#routes.get(route) ?? { records: new ByteWriter(), start: 0 };
    for (let at = start; at < records.length; at += recordLength(records.region, at)) {
      yield readDeadLetter(records.region, at);
    }
  }

  add(region: Region, at: number): void {
    const { route: name, target, number, sequence, bytes } = readDeadLetter(region, at);
    const route = this.#routes.get(name) ?? { target, records: new ByteWriter(), start: 0 };
    this.#routes.set(name, route);
    route.target = target;
    route.records.copy(region, at, at + recordLength(region, at));
    this.lastNumber = Math.max(this.lastNumber, number);
    if (this.pinned.has(sequence)) this.#shared.set(sequence, (this.#shared.get(sequence) ?? 0) + 1);
    this.pinned.add(sequence);
    this.#count(1, bytes);
  }

  dispatched([name, upTo]: Dispatch): void {
    const route = this.#routes.get(name);
    if (!route) return;
    const { region, length } = route.records;
    for (const { number, sequence, bytes } of this.letters(name)) {
      if (number > upTo) break;
      route.start += recordLength(region, route.start);
      this.#unpin(sequence);
      this.#count(-1, -bytes);
    }
    if (route.start === length) return void this.#routes.delete(name);
    if (route.start < length / 2) return;
    route.records = new ByteWriter();
    route.records.copy(region, route.start, length);
    route.start = 0;
  }

  /** Every letter's record, route by route. */
  toBytes(): Buffer {
    const routes = [...this.#routes.values()];
    return Buffer.concat(routes.map(({ records, start }) => records.region.bytes.subarray(start, records.length)));
  }

  save(writer: SectionWriter): void {
    writer.numbers([this.lastNumber]);
    writer.bytes(this.toBytes());
  }

  restore(reader: SectionReader): void {
    [this.lastNumber] = reader.numbers();
    const region = new Region(reader.bytes());
    for (let at = 0; at < region.bytes.length; at += recordLength(region, at)) this.add(region, at);
  }

  #unpin(sequence: number): void {
    const others = this.#shared.get(sequence) ?? 0;
    if (others > 1) this.#shared.set(sequence, others - 1);
    else if (others === 1) this.#shared.delete(sequence);
    else this.pinned.delete(sequence);
  }

  #count(letters: number, bytes: number): void {
    this.size += letters;
    this.bytes += bytes;
    this.load = Math.max(this.size / MAX_WAITING_LETTERS, this.bytes / MAX_WAITING_BYTES);
  }
}
