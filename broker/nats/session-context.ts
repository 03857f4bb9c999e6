import type { Logger } from "pino";
import type { Authenticator } from "../auth/authenticator.ts";
import type { Clock } from "../host/host.ts";
import type { Endpoints } from "../model/connections.ts";
import type { Router } from "../routing/router.ts";
import type { BufferBudget } from "../connection/buffer-budget.ts";
import type { Flusher } from "../connection/outbox.ts";
import type { ParserLimits } from "./parser.ts";

/** What INFO says about the broker. */
export interface ServerDescription {
  id: string;
  name: string;
  millraceVersion: string;
  /** Undefined on a lone broker. */
  clusterName: string | undefined;
  jetStream: boolean;
  /** Of JetStream. */
  domain: string | undefined;
}

export interface ClientLimits extends ParserLimits {
  maxConnections: number;
  /** Of one connection. */
  maxSubscriptions: number;
  maxSubscriptionTokens: number;
  /** Of all connections' subscriptions together. */
  maxSubscriptionBytes: number;
  maxPendingBytes: number;
  /** Of all connections together, in both directions. */
  maxBufferedBytes: number;
  writeDeadlineMs: number;
  pingIntervalMs: number;
  maxPingsUnanswered: number;
  authTimeoutMs: number;
}

/** Of all clients. */
export class ClientCounters {
  connections = 0;
  subscriptions = 0;
  subscriptionBytes = 0;
  totalConnections = 0;
  slowConsumers = 0;
  staleConnections = 0;
}

/** What all sessions share. A reload changes it in place. */
export interface SessionContext {
  readonly clock: Clock;
  readonly logger: Logger;
  readonly router: Router;
  readonly description: ServerDescription;
  readonly limits: ClientLimits;
  readonly flusher: Flusher;
  readonly buffers: BufferBudget;
  readonly counters: ClientCounters;
  authenticator: Authenticator;
  /** The brokers that clients are told of. */
  endpoints: Endpoints;
}
