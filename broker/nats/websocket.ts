import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import type { Logger } from "pino";
import type { WebSocket, WebSocketServer } from "ws";
import type { WebSocketConfig } from "../config/config.ts";
import type { TlsConfig } from "../config/tls-config.ts";
import type { Channel, ChannelHandler, Network, PeerCertificate, TlsTerms } from "../host/host.ts";
import { connectionKey, remoteOf } from "../host/socket-channel.ts";
import { verifiedCertificate } from "../host/tls/peer-certificate.ts";
import { createWebServer } from "../host/tls/web-server.ts";
import { formatAddress, type Address } from "../model/address.ts";
import { Holding, type BufferBudget } from "../connection/buffer-budget.ts";
import { VIOLATIONS } from "./violations.ts";

/** How long an ended connection gets to take what is unsent and answer the close frame. */
const LINGER_MS = 2000;
const NORMAL_CLOSURE = 1000;

export interface WebSocketOptions {
  config: WebSocketConfig;
  /** As of the last reload. */
  tls: () => TlsConfig | undefined;
  maxFrameBytes: number;
  /** Further connections are closed at once. */
  maxHandshakes: number;
  buffers: BufferBudget;
  logger: Logger;
}

/** Listens for WebSocket clients. Frames mean nothing to the NATS protocol, so each connection is a plain channel. */
export function webSocketNetwork(options: WebSocketOptions): Pick<Network, "listen"> {
  const { config, tls, maxFrameBytes, maxHandshakes, buffers, logger } = options;
  const terms = config.tls && { required: true, verify: config.tls.verify, mapsUser: config.tls.mapsUser };
  return {
    async listen({ host, port }, accept) {
      let upgrader: Promise<WebSocketServer> | undefined;
      const timeoutMs = Math.ceil(config.handshakeTimeoutMs);
      const timeouts = { headersTimeout: timeoutMs, requestTimeout: timeoutMs, connectionsCheckingInterval: timeoutMs };
      const server = await createWebServer({ http: timeouts, tls, port: "websocket", logger }, (_request, response) => {
        response.writeHead(400, { connection: "close" }).end("This port takes only WebSocket connections.\n");
      });
      const handshaking = new Map<string, Socket>();
      server.on("connection", (socket) => {
        if (handshaking.size >= maxHandshakes) return void socket.destroy();
        const key = connectionKey(socket);
        handshaking.set(key, socket);
        socket.on("close", () => handshaking.get(key) === socket && handshaking.delete(key));
      });
      const upgrade = async (request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> => {
        const remote = remoteOf(request.socket);
        const key = connectionKey(request.socket);
        const certificate = socket instanceof TLSSocket ? verifiedCertificate(socket) : undefined;
        socket.on("error", () => {});
        const sockets = await (upgrader ??= loadUpgrader(config, maxFrameBytes));
        if (!server.listening) return void socket.destroy();
        sockets.handleUpgrade(request, socket, head, (webSocket) => {
          handshaking.delete(key);
          chargeForFrames(socket, webSocket, buffers, () => {
            const [, reason] = VIOLATIONS.buffersFull;
            logger.warn({ remote: formatAddress(remote), reason }, "Closing a client connection");
            webSocket.terminate();
          });
          accept(new WebSocketChannel(webSocket, remote, terms, certificate));
        });
      };
      server.on("upgrade", (request, socket, head) => void upgrade(request, socket, head));
      await once(server.listen({ host, port }), "listening");
      // A failed accept, as when descriptors run out, costs that one connection.
      server.on("error", () => {});
      return {
        address: { host, port: (server.address() as AddressInfo).port },
        close() {
          server.close();
          for (const socket of handshaking.values()) socket.destroy();
        },
      };
    },
  };
}

/** At the first client, since many configs open this port and few clients use it. */
async function loadUpgrader(config: WebSocketConfig, maxFrameBytes: number): Promise<WebSocketServer> {
  const { WebSocketServer } = await import("ws");
  return new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: maxFrameBytes,
    perMessageDeflate: config.compression,
    // Some clients send the protocol in text frames, whatever its payloads hold.
    skipUTF8Validation: true,
    verifyClient: ({ req }, done) => done(originAllowed(config, req), 403, "origin not allowed"),
  });
}

/** The library holds a frame until it is whole, and does not tell how much that is. */
function chargeForFrames(socket: Duplex, webSocket: WebSocket, buffers: BufferBudget, evict: () => void): void {
  const holding = new Holding(evict);
  socket.prependListener("data", (bytes: Buffer) => buffers.set(holding, holding.bytes + bytes.length));
  for (const event of ["message", "close"]) webSocket.on(event, () => buffers.set(holding, 0));
}

/** Only browsers send an origin, and only they cannot lie about it, so a client without one is let in. */
function originAllowed({ sameOrigin, allowedOrigins, tls }: WebSocketConfig, { headers }: IncomingMessage): boolean {
  if (!headers.origin || (!sameOrigin && allowedOrigins.length === 0)) return true;
  const origin = originOf(headers.origin);
  if (!origin || (sameOrigin && origin !== originOf(`${tls ? "https" : "http"}://${headers.host}`))) return false;
  return allowedOrigins.length === 0 || allowedOrigins.some((allowed) => originOf(allowed) === origin);
}

/** `URL.origin` would make the origins of all unusual schemes equal. */
function originOf(text: string): string | undefined {
  const url = URL.parse(text);
  return url ? `${url.protocol}//${url.host}` : undefined;
}

class WebSocketChannel implements Channel {
  readonly remote: Address;
  readonly tls: TlsTerms | undefined;
  readonly peerCertificate: PeerCertificate | undefined;
  readonly #socket: WebSocket;
  #handler: ChannelHandler | undefined;
  #backlogged = false;
  #linger: NodeJS.Timeout | undefined;

  constructor(socket: WebSocket, remote: Address, tls: TlsTerms | undefined, certificate: PeerCertificate | undefined) {
    this.tls = tls;
    this.peerCertificate = certificate;
    this.#socket = socket;
    this.remote = remote;
    // Every error is followed by "close", which is all that a handler needs to know.
    socket.on("error", () => {});
    socket.on("close", () => clearTimeout(this.#linger));
  }

  get unsentBytes(): number {
    return this.#socket.bufferedAmount;
  }

  start(handler: ChannelHandler): void {
    this.#handler = handler;
    this.#socket.on("message", (bytes: Buffer) => handler.data(bytes));
    this.#socket.on("close", () => handler.closed());
  }

  write(parts: readonly Buffer[]): void {
    for (const part of parts) this.#socket.send(part, this.#written);
    if (this.unsentBytes > 0) this.#backlogged = true;
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  end(): void {
    if (this.#linger || this.#socket.readyState === this.#socket.CLOSED) return;
    this.#linger = setTimeout(() => this.destroy(), LINGER_MS);
    this.#socket.resume();
    this.#socket.close(NORMAL_CLOSURE);
  }

  destroy(): void {
    this.#socket.terminate();
  }

  readonly #written = (): void => {
    if (!this.#backlogged || this.unsentBytes > 0) return;
    this.#backlogged = false;
    this.#handler?.drained();
  };
}
