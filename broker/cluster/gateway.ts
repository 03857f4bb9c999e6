import { holdersOf, type StreamRecord } from "../catalog/catalog.ts";
import type { Outcome } from "../group/outcome.ts";
import { RequestReader, RequestWriter } from "../group/request-batch.ts";
import type { StreamLeader } from "../group/stream-leader.ts";
import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { Message } from "../model/message.ts";
import type { Acknowledgement, CallName, CallReply, CallRequest, StreamCommand } from "../model/requests.ts";
import { Gate } from "../routing/gate.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { Claim } from "./group-links.ts";
import type { LocalStreams } from "./local-streams.ts";
import type { ClusterParts } from "./parts.ts";
import { refuser } from "./refuser.ts";
import { sinkOf } from "./sinks.ts";
import { PATIENCE_TICKS } from "./ticker.ts";

/** Publishers are paused while this much waits for a leader to take it. */
const MAX_UNTAKEN_BYTES = 4 * 1024 * 1024;
/** A batch leaves at this size, without waiting for the end of the turn. */
const BATCH_BYTES = 256 * 1024;
/** How long a call waits when none of the stream's brokers is connected. */
const OFFLINE_TICKS = 10;

/** Doing these twice does no harm, so they are sent again when their outcome is unknown. */
const REPEATABLE: ReadonlySet<CallName> = new Set([
  "info",
  "listSubjects",
  "configure",
  "getMessage",
  "putConsumer",
  "consumerInfo",
  "consumerNames",
  "listConsumers",
  "pauseConsumer",
  "takeLinked",
  "queueStatus",
] as const);

type Item = { sinceTick: number } & (
  | { kind: "batch"; bytes: Slice }
  | { kind: "call"; name: CallName; request: unknown; resolve(reply: unknown): void; reject(error: unknown): void }
);

/** After `rerouted` and `refused`, the leader may lack some of what it was given. The others are final. */
export type Disturbance = "rerouted" | "refused" | "streamNotFound" | "unavailable";

/** This broker's way to one stream's leader, wherever that is. It keeps requests in order across leader changes. */
export class Gateway {
  record: StreamRecord;
  /** They hear at the end of the turn. */
  readonly watchers: Set<(disturbance: Disturbance) => void> = new Set();
  readonly #parts: ClusterParts;
  readonly #local: LocalStreams;
  readonly #gate = new Gate();
  readonly #writer = new RequestWriter();
  #unsent: Item[] = [];
  /** In order. An item that is done with is removed; one that has to be sent again is marked. */
  readonly #sent = new Map<Item, "awaited" | "returned">();
  #returned = 0;
  /** Where the sent items went. */
  #route: Claim | undefined;
  /** A leadership that has returned something is ending, and gets nothing more in this tick. */
  #spent: Claim | undefined;
  /** The leader on this broker, while nothing here has to reach it first. */
  #direct: StreamLeader | undefined;
  #untakenBytes = 0;
  #pumpScheduled = false;
  #closedWith: BrokerError | undefined;

  constructor(parts: ClusterParts, local: LocalStreams, record: StreamRecord) {
    this.#parts = parts;
    this.#local = local;
    this.record = record;
    this.pump();
  }

  get closed(): boolean {
    return this.#closedWith !== undefined;
  }

  publish(message: Message, publisher: Publisher | undefined): void {
    if (this.#direct?.idle) return this.#direct.publish(message);
    this.#writer.publish(message);
    this.#written(publisher);
  }

  acknowledge(ack: Acknowledgement, publisher: Publisher | undefined): void {
    if (this.#direct?.idle) return this.#direct.acknowledge(ack);
    this.#writer.acknowledge(ack);
    this.#written(publisher);
  }

  getLast(subject: Slice, reply: Slice, publisher: Publisher | undefined): void {
    if (this.#direct?.idle) return this.#direct.getLast(subject, reply);
    this.#writer.getLast(subject, reply);
    this.#written(publisher);
  }

  command(command: StreamCommand, publisher: Publisher | undefined): void {
    if (this.#direct?.idle) return this.#direct.command(command);
    this.#writer.command(command);
    this.#written(publisher);
  }

  call<Name extends CallName>(name: Name, request: CallRequest<Name>): Promise<CallReply<Name>> {
    return new Promise((resolve, reject) => {
      this.#closeBatch();
      this.#unsent.push({ kind: "call", name, request, resolve, reject, sinceTick: this.#parts.ticker.ticks });
      this.pump();
    });
  }

  /** Sends what can be sent. Nothing goes to a new leader before the old one has answered, or has fallen silent. */
  pump(): void {
    this.#closeBatch();
    this.#direct = undefined;
    if (this.#returned > 0 && this.#returned === this.#sent.size) {
      this.#unsent = [...this.#sent.keys(), ...this.#unsent];
      this.#sent.clear();
      this.#returned = 0;
    }
    if (this.#closedWith) return this.#refuse(this.#unsent.splice(0), this.#closedWith);
    const claim = this.#parts.links.leaderOf(this.record.id);
    if (!claim || claim === this.#spent || this.#returned > 0 || (this.#sent.size > 0 && claim !== this.#route)) return;
    if (this.#route && this.#route !== claim) this.#tell("rerouted");
    this.#route = claim;
    for (const item of this.#unsent.splice(0)) this.#send(item, claim);
    this.#direct = this.#local.leaderAt(claim);
  }

  tick(): void {
    if (this.#unsent.length === 0) return this.#isWatchedAstray ? this.pump() : undefined;
    const { ticker, links } = this.#parts;
    const offline = !holdersOf(this.record).some((broker) => links.reachable(broker));
    const patience = offline ? OFFLINE_TICKS : PATIENCE_TICKS;
    const waiting = this.#unsent.findIndex(({ sinceTick }) => ticker.ticks - sinceTick <= patience);
    const overdue = this.#unsent.splice(0, waiting < 0 ? Infinity : waiting);
    if (overdue.length > 0) {
      this.#refuse(overdue, new BrokerError(offline ? "streamOffline" : "unavailable"));
      this.#tell("refused");
    }
    this.#spent = undefined;
    this.pump();
  }

  close(failure: "streamNotFound" | "unavailable"): void {
    this.#closedWith = new BrokerError(failure);
    this.pump();
    this.#tell(failure);
  }

  /** Watchers have to hear of a new leader even when nothing waits to be sent. */
  get #isWatchedAstray(): boolean {
    return this.watchers.size > 0 && this.#route !== this.#parts.links.leaderOf(this.record.id);
  }

  #tell(disturbance: Disturbance): void {
    if (this.watchers.size === 0) return;
    this.#parts.environment.host.clock.atTurnEnd(() => this.watchers.forEach((watcher) => watcher(disturbance)));
  }

  #written(publisher: Publisher | undefined): void {
    const { length } = this.#writer.bytes;
    this.#direct = undefined;
    if (this.#untakenBytes + length >= MAX_UNTAKEN_BYTES) this.#gate.close();
    if (this.#gate.closed) publisher?.waitFor(this.#gate);
    if (length >= BATCH_BYTES) return this.pump();
    if (this.#pumpScheduled) return;
    this.#pumpScheduled = true;
    this.#parts.environment.host.clock.atTurnEnd(this.#pumpAtTurnEnd);
  }

  readonly #pumpAtTurnEnd = (): void => {
    this.#pumpScheduled = false;
    this.pump();
  };

  #closeBatch(): void {
    if (this.#writer.bytes.length === 0) return;
    const bytes = Slice.ofBytes(this.#writer.bytes.take());
    this.#untakenBytes += bytes.length;
    this.#unsent.push({ kind: "batch", bytes, sinceTick: this.#parts.ticker.ticks });
  }

  #send(item: Item, claim: Claim): void {
    const { calls } = this.#parts;
    const { broker, ...address } = claim;
    this.#sent.set(item, "awaited");
    if (item.kind === "batch") {
      void calls.call(broker, "submit", address, item.bytes).then((outcome) => this.#submitted(item, claim, outcome));
      return;
    }
    calls.call(broker, "stream", { ...address, name: item.name, request: item.request }).then(
      (outcome) => {
        const again = outcome.kind === "untaken" || (outcome.kind === "unknown" && REPEATABLE.has(item.name));
        if (outcome.kind === "answered") item.resolve(outcome.reply);
        else if (!again) item.reject(this.#closedWith ?? new BrokerError("unavailable"));
        this.#answered(item, claim, again);
      },
      (error: unknown) => {
        item.reject(error);
        this.#answered(item, claim, false);
      },
    );
  }

  /** A batch whose outcome is unknown may have been stored, so it is neither sent again nor refused. */
  #submitted(item: Item & { kind: "batch" }, claim: Claim, outcome: Outcome<number>): void {
    const { bytes } = item;
    const taken = outcome.kind === "answered" ? outcome.reply : outcome.kind === "unknown" ? bytes.length : 0;
    item.bytes = new Slice(bytes.region, bytes.start + taken, bytes.end);
    this.#forget(taken);
    this.#answered(item, claim, item.bytes.length > 0);
  }

  #answered(item: Item, claim: Claim, again: boolean): void {
    if (again) {
      this.#sent.set(item, "returned");
      this.#returned++;
      this.#spent = claim;
    } else {
      this.#sent.delete(item);
    }
    if (this.#returned > 0 || this.#unsent.length > 0 || this.#isWatchedAstray) this.pump();
  }

  #refuse(items: readonly Item[], error: BrokerError): void {
    if (items.length === 0) return;
    const { account, definition } = this.record;
    const handler = refuser(sinkOf(this.#parts, account, definition.config), definition.config, error);
    for (const item of items) {
      if (item.kind === "call") {
        item.reject(error);
        continue;
      }
      for (const requests = new RequestReader(item.bytes); !requests.done;) requests.next(handler);
      this.#forget(item.bytes.length);
    }
  }

  #forget(bytes: number): void {
    this.#untakenBytes -= bytes;
    if (this.#gate.closed && this.#untakenBytes < MAX_UNTAKEN_BYTES / 2) this.#gate.open();
  }
}
