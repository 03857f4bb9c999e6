import type { Channel, Clock } from "../../host/host.ts";
import type { Address } from "../../model/address.ts";
import type { ByteWriter } from "../../model/byte-writer.ts";
import type { Slice } from "../../model/bytes.ts";
import { Gate } from "../../routing/gate.ts";
import type { Lane } from "../peers.ts";
import { FrameQueue } from "./frame-queue.ts";
import { FrameReader } from "./frames.ts";

const MIB = 1024 * 1024;
/** A stranger cannot make the broker hold more than this. */
const MAX_HANDSHAKE_FRAME_BYTES = 64 * 1024;
const MAX_FRAME_BYTES = 256 * MIB;
/** Bulk frames wait here, where they can be overtaken, while the socket has this much unsent. */
const SOCKET_WINDOW_BYTES = 1 * MIB;
const GATE_CLOSES_AT_BYTES = 8 * MIB;
const GATE_OPENS_AT_BYTES = 2 * MIB;
/** Senders that cannot wait for the gate, such as streams answering publishes, get this far. Then it is dropped. */
const MAX_PENDING_BYTES = 512 * MIB;

export interface ConnectionHandler {
  /** If it throws, the connection is dropped. */
  frame(kind: number, body: Slice): void;
  /** Called once, and never from within a call to the connection. */
  closed(reason: string, error: unknown): void;
}

/** Frames in two lanes over one channel. Reading is never paused. */
export class Connection {
  readonly gate: Gate = new Gate();
  /** The owner counts them up, and any byte resets them. */
  silentTicks = 0;

  readonly #channel: Channel;
  readonly #clock: Clock;
  readonly #reader: FrameReader;
  readonly #control = new FrameQueue();
  readonly #bulk = new FrameQueue();
  #flushDue = false;
  #ending: { reason: string; error: unknown } | undefined;

  constructor(channel: Channel, clock: Clock, handler: ConnectionHandler) {
    this.#channel = channel;
    this.#clock = clock;
    this.#reader = new FrameReader(MAX_HANDSHAKE_FRAME_BYTES, (kind, body) => {
      if (!this.#ending) handler.frame(kind, body);
    });
    channel.start({
      data: (bytes) => this.#read(bytes),
      drained: () => this.flush(),
      closed: () => {
        const { reason, error } = (this.#ending ??= { reason: "the other side closed it", error: undefined });
        clock.atTurnEnd(() => {
          handler.closed(reason, error);
          this.gate.open();
        });
      },
    });
  }

  get remote(): Address {
    return this.#channel.remote;
  }

  get open(): boolean {
    return !this.#ending;
  }

  get pendingBytes(): number {
    return this.#control.bytes + this.#bulk.bytes + this.#channel.unsentBytes;
  }

  /** Lifts the limit that holds for strangers. */
  trust(): void {
    this.#reader.maxFrameBytes = MAX_FRAME_BYTES;
  }

  send(kind: number, lane: Lane, parts: readonly Buffer[]): void {
    if (this.#ending) return;
    this.#queue(lane).add(kind, parts);
    this.written();
  }

  sendJson(kind: number, value: unknown): void {
    this.send(kind, "control", [Buffer.from(JSON.stringify(value))]);
  }

  /** Where to write one record, which `written` must follow. Only while the connection is open. */
  record(kind: number, lane: Lane): ByteWriter {
    return this.#queue(lane).record(kind);
  }

  written(): void {
    if (!this.#flushDue) {
      this.#flushDue = true;
      this.#clock.atTurnEnd(this.#flushAtTurnEnd);
    }
    if (this.#bulk.bytes >= GATE_CLOSES_AT_BYTES) this.gate.close();
    if (this.#bulk.bytes > MAX_PENDING_BYTES) this.destroy("it reads too slowly");
  }

  flush(): void {
    if (this.#ending) return;
    do this.#write(SOCKET_WINDOW_BYTES - this.#channel.unsentBytes);
    while (this.#bulk.bytes > 0 && this.#channel.unsentBytes === 0);
    if (this.pendingBytes > MAX_PENDING_BYTES) this.destroy("it reads too slowly");
    else if (this.gate.closed && this.#bulk.bytes <= GATE_OPENS_AT_BYTES) this.gate.open();
  }

  /** Closes after sending all that is queued. */
  end(reason: string): void {
    if (this.#ending) return;
    this.#write(Infinity);
    this.#ending = { reason, error: undefined };
    this.#channel.end();
  }

  destroy(reason: string, error?: unknown): void {
    this.#ending ??= { reason, error };
    this.#channel.destroy();
  }

  readonly #flushAtTurnEnd = (): void => {
    this.#flushDue = false;
    this.flush();
  };

  #queue(lane: Lane): FrameQueue {
    return lane === "bulk" ? this.#bulk : this.#control;
  }

  #write(bulkBudget: number): void {
    const parts: Buffer[] = [];
    this.#control.take(Infinity, parts);
    this.#bulk.take(bulkBudget, parts);
    if (parts.length > 0) this.#channel.write(parts);
  }

  #read(bytes: Buffer): void {
    if (this.#ending) return;
    this.silentTicks = 0;
    try {
      this.#reader.feed(bytes);
    } catch (error) {
      this.destroy("it sent something that this broker cannot handle", error);
    }
  }
}
