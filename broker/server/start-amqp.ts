import type { Logger } from "pino";
import { AmqpServer } from "../amqp/amqp-server.ts";
import type { AmqpSettings } from "../amqp/context.ts";
import type { ClientServer } from "../nats/client-server.ts";
import type { Router } from "../routing/router.ts";
import type { QueueService } from "../service/queues.ts";
import { systemHost } from "./system-host.ts";
import { MILLRACE_VERSION } from "./version.ts";

export interface AmqpOptions extends AmqpSettings {
  logger: Logger;
  router: Router;
  service: QueueService;
  clusterName: string;
}

/** Its connections count against the same limits as those of NATS. */
export function createAmqpServer(options: AmqpOptions, clients: ClientServer): AmqpServer {
  const { counters, buffers } = clients;
  const { clock, random } = systemHost;
  return new AmqpServer(
    { ...options, clock, random, buffers, millraceVersion: MILLRACE_VERSION },
    {
      take() {
        if (!clients.hasRoom) return undefined;
        counters.connections++;
        return ++counters.totalConnections;
      },
      leave: () => counters.connections--,
    },
  );
}
