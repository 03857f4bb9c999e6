import type { BrokerRecord, CatalogChange, StreamRecord } from "../catalog/catalog.ts";
import {
  decideCreation,
  decideJoin,
  decideRefounding,
  decideUpdate,
  type StrandedReplica,
  type StreamRequest,
} from "../catalog/decisions.ts";
import type { ClusterView } from "../catalog/placement.ts";
import type { Host } from "../host/host.ts";
import { BrokerError } from "../model/errors.ts";
import { RecordType, writeJsonRecord } from "../model/records.ts";
import type { CatalogMachine } from "./catalog-machine.ts";
import { UNKNOWN, UNTAKEN, type Outcome } from "./outcome.ts";
import type { Held, Leadership, Tenure } from "./tenure.ts";

/** A replica that is still stranded says so again well within this. */
const REPORT_LIFE_TICKS = 15;

export type CatalogRequest =
  | ({ kind: "create" | "update" } & StreamRequest)
  | { kind: "delete"; account: string; name: string }
  | { kind: "join"; broker: BrokerRecord }
  | { kind: "released"; id: string; broker: string }
  | { kind: "stranded"; id: string; epoch: number; replica: StrandedReplica }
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
  readonly #stranded = new Map<string, { epoch: number; tick: number; replica: StrandedReplica }[]>();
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
        return this.#put(decideCreation(catalog, request, this.#view(), random.id(), Math.floor(clock.nowMs() * 1000)));
      }
      case "update":
        return this.#put(decideUpdate(catalog, request));
      case "delete": {
        const stream = catalog.find(request.account, request.name);
        if (!stream) throw new BrokerError("streamNotFound");
        this.#write({ kind: "streamDeleted", id: stream.id });
        return stream;
      }
      case "join":
        for (const change of decideJoin(catalog, request.broker, this.#view())) this.#write(change);
        return undefined;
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
    if (stream?.epoch !== epoch || !stream.brokers.includes(replica.broker)) return;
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

  #put(stream: StreamRecord): StreamRecord {
    if (this.#machine.latest.streams.get(stream.id) !== stream) this.#write({ kind: "stream", stream });
    return stream;
  }

  #write(change: CatalogChange): void {
    const tenure = this.#tenure;
    tenure.written(writeJsonRecord(tenure.writer(), RecordType.catalogChange, change));
  }
}
