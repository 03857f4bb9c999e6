import type { Logger } from "pino";
import type { Authenticator } from "../auth/authenticator.ts";
import type { Clock } from "../host/host.ts";
import type { Router } from "../routing/router.ts";
import type { Flusher } from "./outbox.ts";
import type { ParserLimits } from "./parser.ts";

export interface ClientLimits extends ParserLimits {
  maxConnections: number;
  /** Of one connection. */
  maxSubscriptions: number;
  maxPendingBytes: number;
  pingIntervalMs: number;
  maxPingsUnanswered: number;
  authTimeoutMs: number;
}

/** Of all clients. Bytes are those of headers and bodies. */
export class ClientCounters {
  connections = 0;
  subscriptions = 0;
  connectionsTotal = 0;
  messagesIn = 0;
  messagesOut = 0;
  bytesIn = 0;
  bytesOut = 0;
  slowConsumers = 0;
}

/** What all sessions share. */
export interface SessionContext {
  clock: Clock;
  logger: Logger;
  router: Router;
  authenticator: Authenticator;
  limits: ClientLimits;
  flusher: Flusher;
  counters: ClientCounters;
}
