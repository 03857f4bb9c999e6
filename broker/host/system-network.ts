import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import type { Address } from "../model/address.ts";
import type { Channel, ChannelHandler, Network } from "./host.ts";

const CONNECT_TIMEOUT_MS = 5000;
/** How long an ended connection gets to take what is unsent and close its side. Then it is destroyed. */
const LINGER_MS = 2000;
const ACCEPT_BACKLOG = 4096;

/** Half-open, so that a client which closes its side after its last request still gets the answers. */
const SOCKET_OPTIONS = { noDelay: true, allowHalfOpen: true };

export const systemNetwork: Network = {
  async listen({ host, port }, accept) {
    const server = createServer(SOCKET_OPTIONS, (socket) => accept(new SocketChannel(socket)));
    await once(server.listen({ host, port, backlog: ACCEPT_BACKLOG }), "listening");
    // A failed accept, as when descriptors run out, costs that one connection.
    server.on("error", () => {});
    return { address: { host, port: (server.address() as AddressInfo).port }, close: () => void server.close() };
  },

  async connect({ host, port }) {
    const socket = connect({ host, port, ...SOCKET_OPTIONS });
    const deadline = setTimeout(() => socket.destroy(new Error("connecting timed out")), CONNECT_TIMEOUT_MS);
    await once(socket, "connect").finally(() => clearTimeout(deadline));
    return new SocketChannel(socket);
  },
};

class SocketChannel implements Channel {
  readonly remote: Address;
  readonly #socket: Socket;
  #handler: ChannelHandler | undefined;
  #backlogged = false;
  #linger: NodeJS.Timeout | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
    this.remote = { host: socket.remoteAddress ?? "", port: socket.remotePort ?? 0 };
    // Every error is followed by "close", which is all that a handler needs to know.
    socket.on("error", () => {});
    socket.on("close", () => clearTimeout(this.#linger));
  }

  get unsentBytes(): number {
    return this.#socket.writableLength;
  }

  start(handler: ChannelHandler): void {
    this.#handler = handler;
    this.#socket.on("data", (bytes: Buffer) => {
      if (!this.#linger) handler.data(bytes);
    });
    this.#socket.on("end", () => setImmediate(() => this.end()));
    this.#socket.on("close", () => handler.closed());
  }

  write(parts: readonly Buffer[]): void {
    const socket = this.#socket;
    if (parts.length === 0 || !socket.writable) return;
    socket.cork();
    for (let position = 0; position < parts.length - 1; position++) socket.write(parts[position]);
    socket.write(parts[parts.length - 1], this.#written);
    socket.uncork();
    if (socket.writableLength > 0) this.#backlogged = true;
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  end(): void {
    if (this.#linger || this.#socket.destroyed) return;
    this.#linger = setTimeout(() => this.destroy(), LINGER_MS);
    // Closing over unread input would send a reset, which can overtake the last words.
    this.#socket.end().resume();
  }

  destroy(): void {
    this.#socket.destroy();
  }

  readonly #written = (): void => {
    if (!this.#backlogged || this.#socket.writableLength > 0 || this.#socket.destroyed) return;
    this.#backlogged = false;
    this.#handler?.drained();
  };
}
