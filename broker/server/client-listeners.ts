import type { Logger } from "pino";
import type { Config } from "../config/config.ts";
import { clientNetwork } from "../host/tls/client-network.ts";
import type { Address } from "../model/address.ts";
import type { ClientListener, ClientServer } from "../nats/client-server.ts";
import type { Advertiser } from "./advertiser.ts";
import { announceListener } from "./listening.ts";

export interface ListenerOptions {
  /** Asked again for each connection, so that a reload's certificates take effect. */
  config(): Config;
  server: ClientServer;
  advertiser: Advertiser;
  logger: Logger;
}

/** Resolves with the address that was bound. */
export async function listenOverTcp(options: ListenerOptions): Promise<Address> {
  const { logger } = options;
  const { clients } = options.config();
  const network = clientNetwork(() => options.config().clients.tls, logger);
  const bound = await listen(options, { ...clients, transport: "tcp", network });
  if (clients.tls?.required) logger.info("TLS required for client connections");
  return bound;
}

/** Resolves with the address that was bound, or undefined if the config has no such listener. */
export async function listenOverWebSocket(options: ListenerOptions): Promise<Address | undefined> {
  const { server, logger } = options;
  const { clients, websocket } = options.config();
  if (!websocket) return undefined;
  const { webSocketNetwork } = await import("../nats/websocket.ts");
  const network = webSocketNetwork({
    config: websocket,
    tls: () => options.config().websocket?.tls,
    // A client may put all that it has to send into one frame.
    maxFrameBytes: Math.max(clients.maxPendingBytes, 2 * clients.maxPayloadBytes),
    maxHandshakes: server.sockets.passing,
    buffers: server.buffers,
    logger,
  });
  return listen(options, { ...websocket, transport: "websocket", network }, websocket.tls ? "wss://" : "ws://");
}

async function listen(
  { server, advertiser, logger }: ListenerOptions,
  listener: ClientListener,
  scheme?: string,
): Promise<Address> {
  const { transport, advertise } = listener;
  const purpose = transport === "tcp" ? "client connections" : "websocket clients";
  const bound = await announceListener(logger, purpose, listener.listen, () => server.listen(listener), scheme);
  advertiser.addListener(transport, bound, advertise);
  return bound;
}
