import type { Logger } from "pino";
import type { Identity } from "../auth/authenticator.ts";
import type { ByteString, Slice } from "../model/bytes.ts";
import type { AccountSpace } from "../routing/account-space.ts";
import type { Gate } from "../routing/gate.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountQueues } from "../service/queues.ts";
import type { Outgoing } from "./frames.ts";
import type { Method } from "./methods.ts";
import type { QueueOwners } from "./queue-owners.ts";

/** An open connection, as its channels see it. */
export interface Tenant extends Publisher {
  /** Unguessable, and never used again. */
  readonly id: string;
  readonly vhost: ByteString;
  /** Follows reloads. */
  readonly identity: Identity;
  readonly queues: AccountQueues;
  readonly space: AccountSpace;
  readonly owners: QueueOwners;
  readonly logger: Logger;
  /** Of a body, and of a message that NATS clients are sent. */
  readonly maxMessageBytes: number;
  readonly maxSharedBytes: number;
  /** Closed while the client is behind with reading. */
  readonly congestion: Gate;
  readonly takesCancels: boolean;
  newId(): string;
  send(channel: number, method: Method): void;
  sendContent(channel: number, method: Method, properties: Buffer, body: Slice): void;
  sendDelivery(channel: number, outgoing: Outgoing): void;
  countPublish(bytes: number): void;
  /** Undefined while there is room to publish. Otherwise it tells the client, and resolves when there is. */
  whenUnblocked(): Promise<void> | undefined;
  /** Runs it once, when the present read has been handled or the turn ends. */
  soon(task: () => void): void;
}

/** One channel, as its commands see it. */
export interface ChannelView {
  readonly number: number;
  readonly framesRead: number;
  /** Sends it after the answer to the method that is under way, if the channel is still open then. */
  notify(method: Method): void;
}
