import { Brake } from "../connection/brake.ts";
import { Holding } from "../connection/buffer-budget.ts";
import { Outbox } from "../connection/outbox.ts";
import type { Channel, Timer } from "../host/host.ts";
import type { Slice } from "../model/bytes.ts";
import { Gate } from "../routing/gate.ts";
import { Traffic } from "../routing/traffic.ts";
import type { AmqpContext } from "./context.ts";
import { FrameReader, FrameWriter, type FrameHandler, type Outgoing } from "./frames.ts";
import type { Method } from "./methods.ts";

/** Reading is paused while this much waits behind the channels' methods. */
const MAX_BACKLOG_BYTES = 1024 * 1024;
/** Consumers are sent no more than they read, and blocking clients read nothing while they work on a message. */
const PATIENT = { maxPendingBytes: 256 * 1024 * 1024, writeDeadlineMs: 30 * 60_000 };
/** A heartbeat is sent twice in its interval, and a client may be silent for two. */
const SILENT_BEATS = 4;

export interface LineOwner extends FrameHandler {
  /** Follows each read, also one that threw. */
  read(error: unknown): void;
  /** The client has to go, and cannot be told. */
  lost(reason: string): void;
}

/** One connection's frames in both directions, with their pace and their heartbeats. */
export class Line {
  readonly traffic: Traffic = new Traffic();
  readonly congestion: Gate;
  lastReadMs: number;
  readonly #context: AmqpContext;
  readonly #socket: Channel;
  readonly #owner: LineOwner;
  readonly #outbox: Outbox;
  readonly #reader: FrameReader;
  readonly #writer: FrameWriter;
  readonly #input: Holding;
  readonly #backlog = new Gate();
  readonly #brake: Brake;
  #heartbeat: Timer | undefined;
  #silentBeats = 0;
  #unreadable = false;
  #closed = false;

  constructor(context: AmqpContext, socket: Channel, owner: LineOwner) {
    const { clock, flusher, buffers } = context;
    const tooSlow = (limit: string): void => owner.lost(`Slow Consumer (${limit})`);
    this.#context = context;
    this.#socket = socket;
    this.#brake = new Brake(socket);
    this.#owner = owner;
    this.#outbox = new Outbox({ channel: socket, clock, flusher, buffers, limits: PATIENT, tooSlow });
    this.#reader = new FrameReader(owner);
    this.#writer = new FrameWriter(this.#outbox.writer);
    this.#input = new Holding(() => owner.lost("Broker's Buffers Full"));
    this.congestion = this.#outbox.congestion;
    this.lastReadMs = clock.nowMs();
  }

  get pendingBytes(): number {
    return this.#outbox.pendingBytes;
  }

  start(closed: () => void): void {
    this.#socket.start({ data: (bytes) => this.#read(bytes), drained: () => this.#outbox.flush(), closed });
    // The client speaks first, with TLS or without.
    this.#socket.upgrade?.(
      () => {},
      () => {},
    );
  }

  tune(maxFrameBytes: number, heartbeatSeconds: number): void {
    this.#reader.maxFrameBytes = this.#writer.maxFrameBytes = maxFrameBytes;
    if (heartbeatSeconds > 0) this.#beatAfter(heartbeatSeconds * 500);
  }

  send(channel: number, method: Method): void {
    if (this.#closed) return;
    this.#writer.method(channel, method);
    this.#outbox.written();
  }

  sendContent(channel: number, method: Method, properties: Buffer, body: Slice): void {
    if (this.#closed) return;
    this.#writer.method(channel, method);
    this.#writer.content(channel, properties, body);
    this.traffic.countOut(body.length);
    this.#outbox.written();
  }

  sendDelivery(channel: number, outgoing: Outgoing): void {
    if (this.#closed) return;
    this.#writer.delivery(channel, outgoing);
    this.traffic.countOut(outgoing.body.length);
    this.#outbox.written();
  }

  /** What the channels keep of the input, and how much of that is frames which wait. */
  hold(heldBytes: number, backlogBytes: number): void {
    if (this.#closed) return;
    if (backlogBytes > MAX_BACKLOG_BYTES) this.#backlog.close();
    else this.#backlog.open();
    this.waitFor(this.#backlog);
    this.#context.buffers.set(this.#input, heldBytes + this.#reader.heldBytes);
  }

  waitFor(gate: Gate): void {
    if (!this.#closed) this.#brake.waitFor(gate);
  }

  /** Closes after sending what is pending, and then these bytes. */
  end(last?: Buffer): void {
    if (this.#closed) return;
    if (last) this.#outbox.writer.bytes(last);
    this.#outbox.flushAll();
    this.release();
    this.#socket.end();
  }

  release(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#heartbeat?.cancel();
    this.#outbox.close();
    this.#context.buffers.set(this.#input, 0);
  }

  #read(bytes: Buffer): void {
    if (this.#closed || this.#unreadable) return;
    this.#silentBeats = 0;
    this.lastReadMs = this.#context.clock.nowMs();
    try {
      this.#reader.feed(bytes);
    } catch (error) {
      this.#unreadable = true;
      return this.#owner.read(error);
    }
    this.#owner.read(undefined);
  }

  #beatAfter(delayMs: number): void {
    this.#heartbeat = this.#context.clock.after(delayMs, () => {
      if (!this.#brake.applied && ++this.#silentBeats > SILENT_BEATS) return this.#owner.lost("Missed Heartbeats");
      this.#beatAfter(delayMs);
      this.#writer.heartbeat();
      this.#outbox.written();
    });
  }
}
