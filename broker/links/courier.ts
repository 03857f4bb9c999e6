import type { Gateway } from "../cluster/gateway.ts";
import { RESTORE_MARKER } from "../model/backup-contract.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { Region } from "../model/bytes.ts";
import { isReturnRoute, type Parcel } from "../model/dead-letter.ts";
import { BrokerError, ignoreRefusal } from "../model/errors.ts";
import { MessageRecord, recordLength } from "../model/records.ts";
import type { Lead } from "./lead.ts";
import { queuesFor } from "./queue-letters.ts";

const LINK_PREFIX = "dead";
const LETTERS_PER_PARCEL = 4096;
const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 1000;

/** The letters of a parcel that go to one stream. A partitioned target has several. */
interface Share {
  records: ByteWriter;
  numbers: number[];
}

/** The streams that a letter goes to. Only a queue's may have several, or none. */
type Targets = (letter: MessageRecord) => Gateway[];

export function carryDeadLetters(lead: Lead): void {
  const courier = new Courier(lead);
  lead.leader.watchers.deadLetters.push(() => courier.look());
  courier.look();
}

/** Takes a stream's dead letters to their targets, with one parcel of each route under way. */
class Courier {
  readonly #lead: Lead;
  readonly #busy = new Set<string>();

  constructor(lead: Lead) {
    this.#lead = lead;
  }

  look(): void {
    for (const route of this.#lead.leader.context.contents.outbox.routes()) {
      if (this.#busy.has(route)) continue;
      this.#busy.add(route);
      this.#lead.run(() => this.#carry(route));
    }
  }

  async #carry(route: string): Promise<void> {
    const lead = this.#lead;
    const { contents, letterProblems } = lead.leader.context;
    let retryMs = 0;
    while (!lead.ended && contents.outbox.targetOf(route) !== undefined) {
      // While the target refuses, one letter is enough to find out when that ends.
      const problem = await this.#send(route, retryMs === 0 ? LETTERS_PER_PARCEL : 1).catch(describe);
      if (lead.ended) break;
      if (problem !== undefined && problem !== letterProblems.get(route))
        lead.logger.warn(`Dead letters wait: ${problem}`);
      if (problem === undefined) letterProblems.delete(route);
      else letterProblems.set(route, problem);
      retryMs = problem === undefined ? 0 : Math.min(retryMs * 2 || FIRST_RETRY_MS, LAST_RETRY_MS);
      if (retryMs > 0) await lead.pause(retryMs);
      if (retryMs > 0) lead.leader.wake();
    }
    letterProblems.delete(route);
    this.#busy.delete(route);
  }

  /** Resolves to why some of the parcel could not leave. */
  async #send(route: string, limit: number): Promise<string | undefined> {
    const lead = this.#lead;
    const { seat } = lead.around;
    // A restore may yet be refused.
    if (seat.catalog.streams.get(lead.stream.id)?.restoring) return "the stream is being restored";
    // Its exchange and the queues behind that come back later, and a letter without a route would be dropped.
    if (lead.leader.context.contents.config.queue && seat.catalog.has(RESTORE_MARKER.account, RESTORE_MARKER.stream))
      return "the cluster's restore is unfinished";
    const target = lead.leader.context.deaths.presentTarget(route) as string;
    const targets = this.#targetsOf(route, target);
    if (!targets)
      return isReturnRoute(route) ? `the stream ${target} does not exist` : `no stream takes the subject ${target}`;

    const parcel = await lead.call("packLetters", { route, target, limit });
    let sorted = sort(parcel, targets);
    if (sorted.unrouted.length > 0) {
      // The binding may have been made through another broker a moment ago.
      await seat.request({ kind: "barrier" });
      sorted = sort(parcel, targets);
    }
    const shares = [...sorted.shares];
    const stops = await Promise.all(shares.map((share) => this.#hand(route, ...share)));
    const [stop] = stops.filter((each) => each !== undefined).sort((one, other) => one.number - other.number);
    const upTo = stop ? stop.number - 1 : parcel.upTo;
    const passed = (numbers: number[]): number => numbers.filter((number) => number <= upTo).length;
    const sent = passed([...new Set(shares.flatMap(([, share]) => share.numbers))]);
    const ended = passed([...parcel.ended, ...sorted.unrouted]);
    if (sent + ended > 0) await lead.call("dispatchLetters", { route, upTo });
    lead.stream.counters.lettersSent += sent;
    lead.stream.counters.lettersDropped += ended;
    const why = sorted.unrouted.length > 0 ? "that no queue is bound for, or that" : "that";
    if (ended > 0) lead.logger.warn({ messages: ended }, `Dropped dead letters ${why} were going round in a cycle`);
    return stop?.problem;
  }

  #targetsOf(route: string, target: string): Targets | undefined {
    const lead = this.#lead;
    const { directory } = lead.around;
    if (lead.leader.context.contents.config.queue) return (letter) => queuesFor(lead, letter);
    const origin = isReturnRoute(route) ? directory.find(lead.account, target) : undefined;
    const taker = isReturnRoute(route) ? origin && (() => origin) : directory.takerOf(lead.account, target);
    return taker && ((letter) => [taker(letter)]);
  }

  /** Resolves to the first letter that the stream did not take, if any. */
  async #hand(route: string, gateway: Gateway, share: Share): Promise<{ number: number; problem: string } | undefined> {
    const { stream, leader } = this.#lead;
    const { name } = gateway.record.definition.config;
    const { config, outbox } = leader.context.contents;
    const receipt = await gateway
      .call("takeLinked", {
        kind: isReturnRoute(route) ? "redrive" : "deadLetter",
        link: [LINK_PREFIX, stream.id, stream.replica.address.epoch, route].join("/"),
        origin: stream.id,
        records: share.records.take().toString("base64"),
        outboxLoad: outbox.load,
        dropsIfFull: config.queue?.deadLetterExchange !== undefined && !config.queue.deadLettersWait,
      })
      .catch((error: unknown) => ({ number: 0, refusal: describe(error) }));
    const number = share.numbers.find((each) => each > receipt.number);
    return number === undefined ? undefined : { number, problem: `the stream ${name} says: ${receipt.refusal}` };
  }
}

/** Forgets the positions of streams that have been deleted, whenever this one gets a leader. */
export function forgetDeletedOrigins(lead: Lead): void {
  const { seat } = lead.around;
  const orphans = (): string[] =>
    [...lead.leader.context.contents.positions.byLink]
      .filter(([link, { origin }]) => link.startsWith(`${LINK_PREFIX}/`) && !seat.catalog.streams.has(origin))
      .map(([link]) => link);
  const suspects = orphans();
  if (suspects.length === 0) return;
  const forget = async (): Promise<void> => {
    // This broker's catalog may be older than the origin.
    await seat.request({ kind: "barrier" });
    await lead.call("forgetLinks", { links: orphans().filter((link) => suspects.includes(link)) });
  };
  lead.run(() => forget().catch(ignoreRefusal));
}

function sort(parcel: Parcel, targets: Targets): { shares: Map<Gateway, Share>; unrouted: number[] } {
  const records = new Region(Buffer.from(parcel.records, "base64"));
  const message = new MessageRecord();
  const shares = new Map<Gateway, Share>();
  const unrouted: number[] = [];
  for (let at = 0; at < records.bytes.length; at += recordLength(records, at)) {
    const gateways = targets(message.read(records, at));
    if (gateways.length === 0) unrouted.push(message.sequence);
    for (const gateway of gateways) {
      const share = shares.get(gateway) ?? { records: new ByteWriter(), numbers: [] };
      shares.set(gateway, share);
      message.write(share.records);
      share.numbers.push(message.sequence);
    }
  }
  return { shares, unrouted };
}

function describe(error: unknown): string {
  if (!(error instanceof BrokerError)) throw error;
  return error.message;
}
