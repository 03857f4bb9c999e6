import type { Socket } from "node:net";
import { ClientFailure } from "../client/failures.ts";
import type { Endpoint, Greeting } from "./endpoint.ts";
import { Frame } from "./frame.ts";

/** The read buffer doubles when a read fills it, up to the second size, and beyond that only for one large message. */
const FIRST_READ_BYTES = 16 * 1024;
const FULL_READ_BYTES = 1024 * 1024;
const MAX_FRAME_BYTES = 128 * 1024 * 1024;
const LINE_FEED = 0x0a;
const MSG = Buffer.from("MSG ").readInt32LE();
const HMSG = Buffer.from("HMSG").readInt32LE();

/** One connection's part in a workload. Whatever it throws fails the run. */
export interface Talker {
  /** Called at the start, and after each read's frames. Returns false when there is no more to wait for. */
  speak(socket: Socket): boolean;
  hear(frame: Frame): void;
  /** What it waits for, to name when the broker falls silent. */
  awaited?(): string;
}

/** A raw connection that allocates nothing for a message. A status, an error or silence ends it. */
export class Wire {
  readonly #endpoint: Endpoint;
  readonly #frame = new Frame(FIRST_READ_BYTES);
  readonly #plain: Socket;
  #socket: Socket;
  #filled = 0;
  #greeted = false;
  #talker: Talker | undefined;
  #talking = false;
  #turnIsDue = false;
  #failure: Error | undefined;
  /** Settled by the next PONG. */
  #waiter: { resolve(): void; reject(error: Error): void } | undefined;

  /** Resolves when the broker has taken the login and the subscriptions, whose sids count from 0. */
  readonly opened: Promise<void>;
  readonly #filters: readonly string[];

  constructor(endpoint: Endpoint, filters: readonly string[]) {
    this.#endpoint = endpoint;
    this.#filters = filters;
    this.#socket = this.#plain = endpoint.dial({
      buffer: () => this.#frame.bytes.subarray(this.#filled),
      callback: (length) => {
        this.#take(length);
        this.turn();
        return true;
      },
    });
    this.#watch(this.#plain);
    if (endpoint.beginsWithTls) this.#plain.once("connect", () => this.#secure());
    this.opened = this.#nextPong();
  }

  /** Resolves when the talker is done, and the broker has read all that it wrote. */
  run(talker: Talker): Promise<void> {
    const ended = this.#nextPong();
    this.#talker = talker;
    this.#talking = true;
    this.turn();
    return ended;
  }

  /** Lets the talker speak, as when another connection has brought what it waited for. */
  turn(): void {
    if (!this.#talking) return;
    try {
      this.#talking = this.#talker!.speak(this.#socket);
      if (!this.#talking) this.#socket.write("PING\r\n");
    } catch (error) {
      this.close(error as Error);
    }
  }

  close(failure: Error = new ClientFailure("The connection was closed.")): void {
    this.#failure ??= failure;
    this.#talking = false;
    this.#socket.destroy();
    this.#plain.destroy();
    this.#waiter?.reject(this.#failure);
  }

  #nextPong(): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    this.#socket.setTimeout(this.#endpoint.timeoutMs);
    return new Promise((resolve, reject) => (this.#waiter = { resolve, reject }));
  }

  #watch(socket: Socket): void {
    socket.on("error", ({ message }) => this.close(new ClientFailure(`The connection failed: ${message}.`)));
    socket.on("close", () => this.close(new ClientFailure("The broker closed the connection.")));
    socket.on("timeout", () => {
      const awaited = (this.#talking && this.#talker?.awaited?.()) || "an answer";
      this.close(new ClientFailure(`Waited ${this.#endpoint.timeoutMs} ms in vain for ${awaited}.`));
    });
  }

  #secure(): void {
    this.#plain.setTimeout(0);
    this.#socket = this.#endpoint.secure(this.#plain).setTimeout(this.#endpoint.timeoutMs);
    this.#watch(this.#socket);
    this.#socket.on("data", (chunk: Buffer) => {
      for (let at = 0; at < chunk.length && !this.#failure;) {
        const length = chunk.copy(this.#frame.bytes, this.#filled, at);
        at += length;
        this.#take(length);
      }
      // One read comes as many records, and is to be answered by one write.
      if (this.#turnIsDue) return;
      this.#turnIsDue = true;
      setImmediate(() => {
        this.#turnIsDue = false;
        this.turn();
      });
    });
  }

  #take(length: number): void {
    const frame = this.#frame;
    const capacity = frame.bytes.length;
    const end = this.#filled + length;
    try {
      const used = this.#parse(end);
      frame.bytes.copyWithin(0, used, end);
      this.#filled = end - used;
      if (this.#filled >= MAX_FRAME_BYTES) throw new ClientFailure("The broker sent a message without an end.");
      if (end === capacity && (capacity < FULL_READ_BYTES || used === 0)) frame.grow(2 * capacity, this.#filled);
    } catch (error) {
      this.close(error as Error);
    }
  }

  /** Returns how many bytes were whole frames. */
  #parse(end: number): number {
    const frame = this.#frame;
    const talker = this.#talker;
    let at = 0;
    for (;;) {
      const lineEnd = frame.find(LINE_FEED, at, end);
      if (lineEnd === end) return at;
      const verb = lineEnd - at > 4 ? frame.view.getInt32(at, true) : 0;
      if (verb !== MSG && verb !== HMSG) {
        this.#control(frame.bytes.toString("utf8", at, lineEnd).trimEnd());
        at = lineEnd + 1;
        continue;
      }
      frame.locate(at, lineEnd - 1, verb === HMSG);
      if (frame.bodyEnd + 2 > end) return at;
      if (!talker || frame.hasStatus) throw new ClientFailure(`The broker sent ${frame.quote()}.`);
      talker.hear(frame);
      at = frame.bodyEnd + 2;
    }
  }

  #control(line: string): void {
    if (line === "PING") this.#socket.write("PONG\r\n");
    else if (line === "PONG" && !this.#talking) {
      this.#socket.setTimeout(0);
      this.#waiter?.resolve();
    } else if (!line.startsWith("INFO ")) throw new ClientFailure(`The broker sent "${line.slice(0, 200)}".`);
    else if (!this.#greeted) this.#greet(JSON.parse(line.slice("INFO ".length)) as Greeting);
  }

  #greet(greeting: Greeting): void {
    this.#greeted = true;
    if (this.#socket === this.#plain && this.#endpoint.needsTls(greeting)) this.#secure();
    const subscriptions = this.#filters.map((filter, sid) => `SUB ${filter} ${sid}\r\n`).join("");
    this.#socket.write(`${this.#endpoint.connectLine(greeting)}${subscriptions}PING\r\n`);
  }
}
