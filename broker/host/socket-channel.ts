import type { Socket } from "node:net";
import type { Address } from "../model/address.ts";
import type { Channel, ChannelHandler } from "./host.ts";

/** How long an ended connection gets to take what is unsent and close its side. Then it is destroyed. */
const LINGER_MS = 2000;

export function remoteOf(socket: Socket): Address {
  // A listener for both families sees an IPv4 address with a prefix.
  return { host: socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, "") ?? "", port: socket.remotePort ?? 0 };
}

/** Tells a listener's connections apart, and is the same for a TLS socket as for the one beneath it. */
export function connectionKey(socket: Socket): string {
  return `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;
}

export class SocketChannel implements Channel {
  readonly remote: Address;
  readonly #socket: Socket;
  #handler: ChannelHandler | undefined;
  #backlogged = false;
  #linger: NodeJS.Timeout | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
    this.remote = remoteOf(socket);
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
    // One system call, and under TLS as few records as the bytes fit in.
    if (parts.length > 1) socket.cork();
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
