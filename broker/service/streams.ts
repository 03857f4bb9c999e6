import type { AccountUsage, StreamAllowance } from "../model/account.ts";
import type { ListedStream, SavedTopology } from "../model/backup-contract.ts";
import type { Slice } from "../model/bytes.ts";
import type { ConsumerConfig } from "../model/consumer-config.ts";
import type { ClusterStatus, ReplicaStatus, StoreStatus, StreamInfo } from "../model/info.ts";
import type { Acknowledgement, CallName, CallReply, CallRequest, StreamCommand } from "../model/requests.ts";
import type { StreamDraft } from "../model/stream-config.ts";
import type { StreamManager } from "../model/stream-manager.ts";
import type { BrokerLocation, ClusterHealth, LossReport, Permission } from "../model/upkeep-contract.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { Overviews } from "./overview.ts";

/** Takes a snapshot's bytes, cut anywhere. Each call must have ended before the next. */
export interface Restore {
  write(chunk: Buffer): Promise<void>;
  finish(): Promise<StreamInfo>;
  /** Deletes the stream. */
  abort(): Promise<void>;
}

/** Throws if the stream, once it is filled, may not be kept. */
export type RestoreCheck = (info: StreamInfo, consumers: ConsumerConfig[]) => void;

/**
 * One account's streams, wherever their leaders are. Refusals are `BrokerError`s. Publishes, acks, commands and calls
 * for one stream take effect in the order in which this broker was given them.
 */
export interface AccountStreams {
  /** Succeeds again for the same config. When it resolves, this broker routes publishes to the stream. */
  createStream(draft: StreamDraft, pedantic: boolean): Promise<StreamInfo>;
  updateStream(draft: StreamDraft, pedantic: boolean): Promise<StreamInfo>;
  /** With an id, it cannot hit a later stream of that name. */
  deleteStream(name: string, id?: string): Promise<void>;
  /** Creates the stream, which takes no requests until the restore has ended. */
  restoreStream(draft: StreamDraft, check?: RestoreCheck): Promise<Restore>;
  /** Moves the stream's replica on that broker, named or given by id, to another one. The move ends later. */
  removePeer(stream: string, peer: string): Promise<void>;
  /** Goes on from the best replica that is left, and gives up what it lacks. */
  recoverStream(name: string): Promise<StreamInfo>;
  /** Gives up a broker that is away. This and the next concern every account. */
  removeBroker(peer: string): Promise<void>;
  moveCatalogLeader(preferred: string | undefined): Promise<void>;
  /** Sorted, and without partitions. With a filter, only the streams that take a subject which overlaps it. */
  streamNames(subjectFilter?: string): Promise<string[]>;
  /** The stream and its mirrors, as this broker knows them; empty if it has none. */
  alternates(stream: string): string[];
  readonly hasPartitions: boolean;
  /** Those of a partitioned stream's partitions, or that of a partition's stream. */
  otherNamesOf(name: string): string[];
  call<Name extends CallName>(stream: string, name: Name, request: CallRequest<Name>): Promise<CallReply<Name>>;
  /** A missing stream or consumer is answered with a `noResponders` notice. */
  command(stream: string, command: StreamCommand, publisher: Publisher | undefined): void;
  /** A direct get for a subject without wildcards. False, with nothing done, where it has to come as a command. */
  getLast(stream: Slice, subject: Slice, reply: Slice, publisher: Publisher | undefined): boolean;
  acknowledge(stream: Slice, acknowledgement: Acknowledgement, publisher: Publisher | undefined): void;
  /** Of the streams with that many replicas, or of all. */
  usage(replicas?: number): Promise<AccountUsage>;
  /** Throws if this broker does not know the account, or it has no JetStream. */
  allowance(): StreamAllowance;
  /** Whether it is the system account, or the only one. */
  readonly runsCluster: boolean;
  readonly manager: StreamManager;
  readonly overviews: Overviews;
}

/** What `UPKEEP_PATHS` offers. Brokers go by their names. */
export interface ClusterUpkeep {
  health(): Promise<ClusterHealth>;
  /** When it is granted, the broker has handed over what it can. */
  permitStop(broker: string): Promise<Permission>;
  endStopPermit(broker: string): Promise<void>;
  drain(broker: string): Promise<Permission>;
  cancelDrain(broker: string): Promise<void>;
  locate(broker: string, location: BrokerLocation): Promise<void>;
  remove(broker: string): Promise<void>;
  loss(): Promise<LossReport>;
  acceptLoss(id: string): Promise<void>;
}

/** What the protocols and the admin port can ask of the streams side of a broker. */
export interface StreamService {
  account(name: string): AccountStreams;
  /** Of those that have streams, as far as this broker knows. */
  accountNames(): string[];
  cluster(): ClusterStatus;
  upkeep(): ClusterUpkeep;
  /** Of every account, and not older than the call. Exclusive queues are left out, since they end with a connection. */
  listStreams(): Promise<ListedStream[]>;
  /** Of every account, and as new as the last `listStreams`. */
  topology(): SavedTopology;
  /** Adds what is missing, also to accounts that this broker does not know. */
  restoreTopology(topology: SavedTopology): Promise<void>;
  /** Why this broker should get no traffic yet; undefined once it is a member and its replicas have caught up. */
  notReadyReason(): string | undefined;
  localReplicas(): ReplicaStatus[];
  /** Undefined during recovery. */
  localStore(): StoreStatus | undefined;
}
