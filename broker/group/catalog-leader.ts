import { isDeepStrictEqual } from "node:util";
import {
  holdersOf,
  type AcceptedLoss,
  type BrokerProfile,
  type CatalogChange,
  type StreamRecord,
} from "../catalog/catalog.ts";
import type { Creation, StreamRequest } from "../catalog/decisions.ts";
import { decideDrain } from "../catalog/drain.ts";
import { decideAcceptance, decideRevival, type LostStream } from "../catalog/loss.ts";
import { decideBrokerRemoval, decideJoin, decidePeerRemoval } from "../catalog/moves.ts";
import { decideCreations, decideDeletions, decideUpdates } from "../catalog/partition-decisions.ts";
import type { ClusterView } from "../catalog/placement.ts";
import { decideRecovery, decideRefounding, type Survivor } from "../catalog/refounding.ts";
import { decideStopPermit } from "../catalog/stop-permit.ts";
import type { BrokerReport } from "../catalog/survey.ts";
import { planUpkeep, type UpkeepRound } from "../catalog/upkeep.ts";
import { decideVersion } from "../catalog/version.ts";
import type { Host } from "../host/host.ts";
import type { TopologyRequest } from "../model/amqp/topology.ts";
import { BrokerError } from "../model/errors.ts";
import { logJson, RecordType } from "../model/records.ts";
import type { BrokerLocation } from "../model/upkeep-contract.ts";
import type { CatalogMachine } from "./catalog-machine.ts";
import { UNKNOWN, UNTAKEN, type Outcome } from "./outcome.ts";
import type { Held, Leadership, Tenure } from "./tenure.ts";

/** A replica that is still stranded says so again well within this. */
const REPORT_LIFE_TICKS = 15;

export type CatalogRequest =
  | ({ kind: "create" } & Creation)
  | ({ kind: "update" } & StreamRequest)
  /** With an id, only if the stream of that name still has it. It is refused while the broker `ifAway` is heard. */
  | { kind: "delete"; account: string; name: string; id?: string; ifAway?: string }
  | { kind: "restored"; id: string }
  | { kind: "topology"; request: TopologyRequest }
  | { kind: "removePeer"; account: string; name: string; peer: string }
  /** The group's committed members are those of this revision. */
  | { kind: "moved"; id: string; epoch: number; revision: number }
  | { kind: "recover"; id: string; epoch: number; survivor: Survivor | undefined }
  | { kind: "removeBroker"; peer: string }
  | { kind: "join"; broker: BrokerProfile }
  /** In these, `name` is a broker's. */
  | { kind: "permitStop"; name: string; reports: BrokerReport[] }
  | { kind: "endStopPermit" | "drain" | "cancelDrain"; name: string }
  | { kind: "locate"; name: string; location: BrokerLocation }
  | { kind: "upkeep"; round: UpkeepRound }
  | { kind: "acceptLoss"; loss: AcceptedLoss }
  | { kind: "revive"; streams: LostStream[] }
  /** At this revision the stream was whole without the replica on that broker. */
  | { kind: "surplus"; id: string; revision: number; broker: string }
  | { kind: "released"; id: string; broker: string }
  | { kind: "stranded"; id: string; epoch: number; replica: Survivor }
  /** Changes nothing, and so tells how far the catalog is. */
  | { kind: "barrier" };

export interface CatalogReply {
  /** A broker that has applied this entry knows all that the leader knew. */
  index: number;
  stream?: StreamRecord;
}

/** Decides on changes of the catalog. */
export class CatalogLeader implements Leadership {
  readonly #tenure: Tenure;
  readonly #machine: CatalogMachine;
  readonly #host: Host;
  readonly #view: () => ClusterView;
  readonly #stranded = new Map<string, { epoch: number; tick: number; replica: Survivor }[]>();
  #answers: Held[] = [];
  #open = true;

  constructor(tenure: Tenure, machine: CatalogMachine, host: Host, view: () => ClusterView) {
    this.#tenure = tenure;
    this.#machine = machine;
    this.#host = host;
    this.#view = view;
  }

  call(request: CatalogRequest): Promise<Outcome<CatalogReply>> {
    if (!this.#open) return Promise.resolve(UNTAKEN);
    const { log, wake } = this.#tenure;
    return new Promise((resolve, reject) => {
      const discard = (): void => resolve(UNKNOWN);
      try {
        const stream = this.#decide(request);
        const index = log.lastIndex + Number(log.openBytes > 0);
        this.#answers.push({ release: () => resolve({ kind: "answered", reply: { index, stream } }), discard });
      } catch (error) {
        if (!(error instanceof BrokerError)) throw error;
        this.#answers.push({ release: () => reject(error), discard });
      }
      wake();
    });
  }

  turn(): boolean {
    return false;
  }

  cut(): Held | undefined {
    const answers = this.#answers;
    if (answers.length === 0) return undefined;
    this.#answers = [];
    return {
      release: () => answers.forEach((answer) => answer.release()),
      discard: () => answers.forEach((answer) => answer.discard()),
    };
  }

  drain(): boolean {
    this.#open = false;
    return true;
  }

  close(): void {
    this.#open = false;
  }

  #decide(request: CatalogRequest): StreamRecord | undefined {
    const catalog = this.#machine.latest;
    switch (request.kind) {
      case "create": {
        const { random, clock } = this.#host;
        const nowMicros = Math.floor(clock.nowMs() * 1000);
        return this.#putAll(decideCreations(catalog, request, this.#view(), () => random.id(), nowMicros));
      }
      case "update":
        return this.#putAll(decideUpdates(catalog, request, this.#view()));
      case "delete": {
        if (request.ifAway !== undefined && this.#view().isOnline(request.ifAway)) throw new BrokerError("queueLocked");
        const streams = decideDeletions(catalog, request.account, request.name, request.id);
        const { queue } = streams[0].definition.config;
        if (queue) this.#writeAll(catalog.topologyOf(request.account).decideQueueRemoval(queue.name));
        for (const { id } of streams) this.#write({ kind: "streamDeleted", id });
        return streams[0];
      }
      case "topology": {
        const { account } = request.request;
        const hasQueue = (stream: string): boolean =>
          catalog.find(account, stream)?.definition.config.queue !== undefined;
        return this.#writeAll(catalog.topologyOf(account).decide(request.request, hasQueue));
      }
      case "restored":
        return this.#put({ ...this.#withId(request.id), restoring: undefined });
      case "removePeer": {
        const stream = catalog.get(request.account, request.name);
        return this.#put(decidePeerRemoval(catalog, stream, request.peer, this.#view()));
      }
      case "moved": {
        const stream = catalog.streams.get(request.id);
        const current = stream?.epoch === request.epoch && stream.definition.revision === request.revision;
        if (current && (stream.leaving.length > 0 || stream.bereftOf))
          this.#write({ kind: "streamMoved", id: request.id });
        return undefined;
      }
      case "recover": {
        const stream = this.#withId(request.id);
        if (stream.epoch !== request.epoch) return stream;
        return this.#put(decideRecovery(catalog, stream, request.survivor, this.#view()));
      }
      case "removeBroker":
        this.#writeAll(decideBrokerRemoval(catalog, request.peer, this.#view()));
        return this.#writeAll(decideVersion(catalog));
      case "join":
        this.#writeAll(decideJoin(catalog, request.broker, this.#view()));
        return this.#writeAll(decideVersion(catalog));
      case "permitStop":
        return this.#writeAll(decideStopPermit(catalog, request.name, request.reports, this.#view()));
      case "endStopPermit": {
        const holder = catalog.stopPermit && catalog.brokers.get(catalog.stopPermit.broker);
        return this.#writeAll(holder?.name === request.name ? [{ kind: "stopPermit" }] : []);
      }
      case "drain":
        return this.#writeAll(decideDrain(catalog, request.name, this.#view()));
      case "cancelDrain": {
        const broker = catalog.brokerNamed(request.name);
        return this.#writeAll(broker?.draining ? [{ kind: "broker", broker: { ...broker, draining: undefined } }] : []);
      }
      case "locate": {
        const { name, location } = request;
        const broker = catalog.brokerNamed(name);
        if (!broker) throw new BrokerError("serverNotMember");
        const known = isDeepStrictEqual(broker.location, location);
        return this.#writeAll(known ? [] : [{ kind: "broker", broker: { ...broker, location } }]);
      }
      case "upkeep":
        return this.#writeAll(planUpkeep(catalog, request.round, this.#view()).changes);
      case "acceptLoss":
        return this.#writeAll(decideAcceptance(catalog, request.loss));
      case "revive":
        for (const lost of request.streams) {
          const stream = decideRevival(catalog, lost, this.#view());
          if (stream) this.#put(stream);
        }
        return undefined;
      case "surplus": {
        const { id, revision, broker } = request;
        const current = catalog.streams.get(id)?.definition.revision === revision;
        return this.#writeAll(current ? [{ kind: "surplus", id, broker }] : []);
      }
      case "released":
        if (catalog.tombstones.get(request.id)?.includes(request.broker)) this.#write(request);
        return undefined;
      case "stranded":
        return this.#considerRefounding(request);
      case "barrier":
        return undefined;
    }
  }

  #considerRefounding({ id, epoch, replica }: Extract<CatalogRequest, { kind: "stranded" }>): undefined {
    const stream = this.#machine.latest.streams.get(id);
    if (stream?.epoch !== epoch || !holdersOf(stream).includes(replica.broker)) return;
    const tick = this.#tenure.consensus.ticks;
    const others = (this.#stranded.get(id) ?? []).filter(
      (report) =>
        report.epoch === epoch && tick - report.tick <= REPORT_LIFE_TICKS && report.replica.broker !== replica.broker,
    );
    const reports = [...others, { epoch, tick, replica }];
    this.#stranded.set(id, reports);
    const refounded = decideRefounding(
      stream,
      reports.map((report) => report.replica),
      this.#view(),
    );
    if (!refounded) return;
    this.#stranded.delete(id);
    this.#put(refounded);
  }

  #withId(id: string): StreamRecord {
    const stream = this.#machine.latest.streams.get(id);
    if (!stream) throw new BrokerError("streamNotFound");
    return stream;
  }

  #put(stream: StreamRecord): StreamRecord {
    if (this.#machine.latest.streams.get(stream.id) !== stream) this.#write({ kind: "stream", stream });
    return stream;
  }

  /** Returns the first, which stands for a partitioned stream. */
  #putAll(streams: readonly StreamRecord[]): StreamRecord {
    return streams.map((stream) => this.#put(stream))[0];
  }

  #writeAll(changes: Iterable<CatalogChange>): undefined {
    for (const change of changes) this.#write(change);
  }

  #write(change: CatalogChange): void {
    logJson(this.#tenure, RecordType.catalogChange, change);
  }
}
