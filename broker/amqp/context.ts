import type { Logger } from "pino";
import type { Authenticator } from "../auth/authenticator.ts";
import type { BufferBudget } from "../connection/buffer-budget.ts";
import type { Flusher } from "../connection/outbox.ts";
import type { Host } from "../host/host.ts";
import type { Gate } from "../routing/gate.ts";
import type { Router } from "../routing/router.ts";
import type { QueueService } from "../service/queues.ts";
import type { QueueOwners } from "./queue-owners.ts";

/** What a reload may change. */
export interface AmqpSettings {
  authenticator: Authenticator;
  maxMessageBytes: number;
  /** Of NATS. */
  maxPayloadBytes: number;
}

/** What all connections share. */
export interface AmqpContext extends Pick<Host, "clock" | "random">, AmqpSettings {
  logger: Logger;
  router: Router;
  service: QueueService;
  buffers: BufferBudget;
  millraceVersion: string;
  clusterName: string;
  flusher: Flusher;
  owners: QueueOwners;
  /** Closed while a disk is full. */
  room: Gate;
}
