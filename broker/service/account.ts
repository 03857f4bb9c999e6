import type { StreamRecord } from "../catalog/catalog.ts";
import { wholePartitions } from "../catalog/partition-decisions.ts";
import type { Gateway } from "../cluster/gateway.ts";
import { refuser } from "../cluster/refuser.ts";
import type { RequestHandler } from "../group/request-batch.ts";
import { UNLIMITED_STREAMS, type AccountUsage, type StreamAllowance } from "../model/account.ts";
import { RESTORE_MARKER } from "../model/backup-contract.ts";
import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { StreamInfo } from "../model/info.ts";
import { needsPartition, partitionOf, publicName } from "../model/partitions.ts";
import { checkHostsAllowed } from "../model/remote-rules.ts";
import type { Acknowledgement, CallName, CallReply, CallRequest, StreamCommand } from "../model/requests.ts";
import type { StreamDraft } from "../model/stream-config.ts";
import type { StreamManager } from "../model/stream-manager.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { Cluster } from "./cluster.ts";
import { ConsumerQuota } from "./consumer-quota.ts";
import { managerOf } from "./manager.ts";
import { Overviews } from "./overview.ts";
import { totalOfStreams } from "./partition-totals.ts";
import { PartitionedStream, partitionFor } from "./partitioned-stream.ts";
import { recoverStream } from "./recovery.ts";
import { StreamRestore } from "./restore.ts";
import { StandIns } from "./stand-ins.ts";
import type { AccountStreams, Restore, RestoreCheck } from "./streams.ts";
import { topologyManagerOf } from "./topology.ts";
import { usageOf } from "./usage.ts";

const MISSING = new BrokerError("streamNotFound");

/** One account's view of the cluster. The catalog says what exists, and each stream's leader all else. */
export class Account implements AccountStreams {
  readonly manager: StreamManager;
  readonly overviews: Overviews;
  readonly #name: string;
  readonly #cluster: Cluster;
  readonly #consumers: ConsumerQuota;
  readonly #standIns: StandIns;
  /** The stream of the last ack or get, whose name then need not become a string again. */
  #recent: { name: Slice; version: number; gateway: Gateway | undefined } | undefined;

  constructor(name: string, cluster: Cluster) {
    this.manager = managerOf(
      this,
      topologyManagerOf(cluster, name, () => this.allowance()),
    );
    this.overviews = new Overviews(cluster, name);
    this.#name = name;
    this.#cluster = cluster;
    this.#consumers = new ConsumerQuota(cluster, name);
    this.#standIns = new StandIns(cluster, name);
  }

  createStream(draft: StreamDraft, pedantic: boolean): Promise<StreamInfo> {
    return this.#put("create", draft, pedantic);
  }

  async updateStream(draft: StreamDraft, pedantic: boolean): Promise<StreamInfo> {
    const info = await this.#put("update", draft, pedantic);
    const { clusterName, environment } = this.#cluster.parts;
    const { name: stream, replicas } = info.config;
    if (clusterName === "" && replicas > 1) {
      const warning = `The stream asks for ${replicas} replicas, and a lone broker keeps one`;
      environment.logger.warn({ account: this.#name, stream }, warning);
    }
    return info;
  }

  async deleteStream(name: string, id?: string): Promise<void> {
    const { seat, local, parts } = this.#cluster;
    const partitions = seat.catalog.partitionsOf(this.#name, name);
    const deleted = await seat.request({ kind: "delete", account: this.#name, name, id });
    if (deleted) await Promise.all([deleted, ...partitions].map((stream) => local.settled(stream.id)));
    for (const { definition } of partitions)
      parts.sinks(this.#name, definition.config.name).event({ kind: "streamDeleted" });
    parts.sinks(this.#name, name).event({ kind: "streamDeleted" });
  }

  /** A backup may hold the streams of an account that is gone or yet to come, so this asks for no allowance. */
  async restoreStream(draft: StreamDraft, check?: RestoreCheck): Promise<Restore> {
    const { seat, directory, local, parts } = this.#cluster;
    const restoring = parts.environment.host.random.id();
    const quota = local.ledger.quotaOf(seat.catalog, this.#name);
    const record = await seat.request({
      kind: "create",
      account: this.#name,
      draft,
      pedantic: false,
      quota,
      restoring,
    });
    const gateway = directory.find(this.#name, draft.name);
    if (!gateway || gateway.record.id !== record?.id) throw new BrokerError("streamNotFound");
    return new StreamRestore(this.#cluster, gateway, async () => {
      await this.#consumers.checkRestored(gateway);
      if (!check) return;
      const { items } = await gateway.call("listConsumers", { offset: 0, limit: Number.MAX_SAFE_INTEGER });
      check(
        await gateway.call("info", {}),
        items.map(({ config }) => config),
      );
    });
  }

  async removePeer(name: string, peer: string): Promise<void> {
    await this.#cluster.seat.request({ kind: "removePeer", account: this.#name, name, peer });
  }

  recoverStream(name: string): Promise<StreamInfo> {
    return recoverStream(this.#cluster, this.#name, name);
  }

  async removeBroker(peer: string): Promise<void> {
    await this.#cluster.seat.request({ kind: "removeBroker", peer });
  }

  async moveCatalogLeader(preferred: string | undefined): Promise<void> {
    const { seat, parts } = this.#cluster;
    const leader = parts.links.leaderOf(seat.clusterId)?.broker;
    const outcome = leader === undefined ? undefined : await parts.calls.call(leader, "catalogStepDown", { preferred });
    if (outcome?.kind !== "answered") throw new BrokerError("unavailable");
  }

  async streamNames(subjectFilter?: string): Promise<string[]> {
    const { seat } = this.#cluster;
    await seat.request({ kind: "barrier" });
    if (subjectFilter !== undefined) return [...seat.catalog.claimantsOf(this.#name, subjectFilter)].sort();
    return [
      ...new Set(seat.catalog.streamsOf(this.#name).map(({ definition }) => publicName(definition.config))),
    ].sort();
  }

  alternates(stream: string): string[] {
    return this.#standIns.alternates(stream);
  }

  get hasPartitions(): boolean {
    return this.#cluster.seat.catalog.hasPartitions(this.#name);
  }

  otherNamesOf(name: string): string[] {
    const { catalog } = this.#cluster.seat;
    const config = catalog.find(this.#name, name)?.definition.config;
    if (config) return partitionOf(config) ? [publicName(config)] : [];
    return catalog.partitionsOf(this.#name, name).map(({ definition }) => definition.config.name);
  }

  async call<Name extends CallName>(stream: string, name: Name, request: CallRequest<Name>): Promise<CallReply<Name>> {
    const { directory, seat } = this.#cluster;
    // It may have been created through another broker a moment ago.
    if (!seat.catalog.has(this.#name, stream)) await seat.request({ kind: "barrier" });
    const gateway = directory.find(this.#name, stream);
    if (!gateway) return this.#partitioned(stream).call(name, request);
    if (gateway.record.restoring && name !== "info") await seat.request({ kind: "barrier" });
    if (gateway.record.restoring && name !== "info")
      throw new BrokerError("streamFailed", "the stream is being restored");
    if (name !== "putConsumer") return gateway.call(name, request);
    const put = this.#consumers.put(gateway, request as CallRequest<"putConsumer">, this.allowance());
    return put as Promise<CallReply<Name>>;
  }

  command(stream: string, command: StreamCommand, publisher: Publisher | undefined): void {
    const { directory, seat, parts } = this.#cluster;
    const gateway = directory.find(this.#name, stream);
    const mirror = command.kind === "directGet" && this.#standIns.find(stream, gateway);
    if (mirror) return mirror.command({ ...command, forOrigin: true }, publisher);
    if (gateway) return gateway.command(command, publisher);
    const config = seat.catalog.partitionsOf(this.#name, stream).at(0)?.definition.config;
    if (!config || command.kind === "resumeFlow" || command.kind === "lease")
      return this.#missing(stream).command(command);
    const partition = command.kind === "directGet" ? partitionFor(config, command.query) : undefined;
    if (partition !== undefined) return this.command(partition, command, publisher);
    const why = needsPartition(config, command.kind === "pull" ? "a pull" : "this read").message;
    parts.sinks(this.#name, stream).notice(Slice.ofByteString(command.reply), { kind: "badRequest", why });
  }

  getLast(stream: Slice, subject: Slice, reply: Slice, publisher: Publisher | undefined): boolean {
    const gateway = this.#gatewayOf(stream);
    if (!gateway || !this.#standIns.mayAnswer(gateway.record)) return false;
    gateway.getLast(subject, reply, publisher);
    return true;
  }

  acknowledge(stream: Slice, acknowledgement: Acknowledgement, publisher: Publisher | undefined): void {
    (this.#gatewayOf(stream) ?? this.#missing(stream.text())).acknowledge(acknowledgement, publisher);
  }

  usage(replicas?: number): Promise<AccountUsage> {
    return usageOf(this.#cluster, this.#name, replicas);
  }

  allowance(): StreamAllowance {
    // It holds the marker of a restore, and no client can log in to it.
    if (this.#name === RESTORE_MARKER.account) return UNLIMITED_STREAMS;
    const definition = this.#cluster.parts.spaces.accounts.find(this.#name);
    if (!definition?.jetStream) throw new BrokerError(definition ? "jetStreamDisabled" : "accountNotFound");
    return definition.jetStream;
  }

  get runsCluster(): boolean {
    const { hasTenants, systemAccount } = this.#cluster.parts.spaces.accounts;
    return !hasTenants || systemAccount === this.#name;
  }

  async #put(kind: "create" | "update", draft: StreamDraft, pedantic: boolean): Promise<StreamInfo> {
    const { seat, directory, local } = this.#cluster;
    this.allowance();
    checkHostsAllowed(draft, this.#cluster.parts.remotes?.allowedHosts ?? []);
    const quota = local.ledger.quotaOf(seat.catalog, this.#name);
    const record = (await seat.request({ kind, account: this.#name, draft, pedantic, quota })) as StreamRecord;
    const partitions = directory.partitions(this.#name, draft.name);
    const gateway = partitions.at(0) ?? directory.find(this.#name, draft.name);
    if (gateway?.record.id !== record.id) throw new BrokerError("streamNotFound");
    if (partitions.length === 0) return gateway.call("configure", record.definition);
    return totalOfStreams(await Promise.all(partitions.map((each) => each.call("configure", each.record.definition))));
  }

  #gatewayOf(stream: Slice): Gateway | undefined {
    const { directory } = this.#cluster;
    if (this.#recent?.version !== directory.version || !this.#recent.name.equals(stream)) {
      const gateway = directory.find(this.#name, stream.text());
      this.#recent = { name: stream.clone(), version: directory.version, gateway };
    }
    return this.#recent.gateway;
  }

  #partitioned(name: string): PartitionedStream {
    const { catalog } = this.#cluster.seat;
    if (catalog.partitionsOf(this.#name, name).length === 0) throw new BrokerError("streamNotFound");
    return new PartitionedStream(this, wholePartitions(catalog, this.#name, name)[0].definition.config);
  }

  #missing(stream: string): RequestHandler {
    return refuser(this.#cluster.parts.sinks(this.#name, stream), { noAck: false }, MISSING);
  }
}
