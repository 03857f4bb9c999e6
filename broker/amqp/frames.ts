import type { EnvelopeView } from "../model/amqp/envelope.ts";
import { WireWriter } from "../model/amqp/wire.ts";
import type { ByteWriter } from "../model/byte-writer.ts";
import type { ByteString, Slice } from "../model/bytes.ts";
import { AmqpError } from "./errors.ts";
import { idsOf, writeMethod, type Method } from "./methods.ts";

export const FrameType = { method: 1, header: 2, body: 3, heartbeat: 8 } as const;
export const PROTOCOL_HEADER: Buffer = Buffer.from("AMQP\x00\x00\x09\x01", "latin1");
/** Also the most until the connection is tuned, so that a stranger cannot make the broker hold more. */
export const MIN_FRAME_BYTES = 4096;
export const BASIC_CLASS = 60;

/** The type (u8), the channel (u16) and the size of the payload (u32). */
const HEAD_BYTES = 7;
const FRAME_END = 0xce;
const OVERHEAD_BYTES = HEAD_BYTES + 1;
const DELIVER = idsOf("basic.deliver");
const TYPES: ReadonlySet<number> = new Set(Object.values(FrameType));

export interface FrameHandler {
  /** The first eight bytes. */
  greeted(header: Buffer): void;
  /** The payload may be kept. */
  frame(type: number, channel: number, payload: Buffer): void;
}

/** A `basic.deliver`, with its content. */
export interface Outgoing {
  consumerTag: ByteString;
  tag: number;
  redelivered: boolean;
  readonly envelope: EnvelopeView;
  readonly body: Slice;
}

/** Cuts a client's bytes into frames. Only one that straddles reads is copied. */
export class FrameReader {
  maxFrameBytes: number = MIN_FRAME_BYTES;
  readonly #handler: FrameHandler;
  #greeted = false;
  /** Of the length that is needed to go on. */
  #partial: Buffer | undefined;
  #filled = 0;

  constructor(handler: FrameHandler) {
    this.#handler = handler;
  }

  get heldBytes(): number {
    return this.#partial?.length ?? 0;
  }

  /** After it has thrown, it must not be fed again. */
  feed(bytes: Buffer): void {
    for (let at = 0; at < bytes.length;) {
      if (this.#partial) {
        at += this.#fill(this.#partial, bytes, at);
        continue;
      }
      const length = this.#neededBytes(bytes, at, bytes.length);
      if (at + length > bytes.length) {
        this.#partial = Buffer.allocUnsafe(length);
        this.#filled = 0;
        continue;
      }
      this.#emit(bytes, at, at + length);
      at += length;
    }
  }

  /** Returns how many bytes it took. */
  #fill(partial: Buffer, bytes: Buffer, at: number): number {
    const taken = bytes.copy(partial, this.#filled, at);
    this.#filled += taken;
    if (this.#filled < partial.length) return taken;
    const length = this.#neededBytes(partial, 0, partial.length);
    this.#partial = length > partial.length ? Buffer.concat([partial], length) : undefined;
    if (!this.#partial) this.#emit(partial, 0, length);
    return taken;
  }

  #neededBytes(bytes: Buffer, at: number, end: number): number {
    if (!this.#greeted) return PROTOCOL_HEADER.length;
    if (at + HEAD_BYTES > end) return HEAD_BYTES;
    if (!TYPES.has(bytes[at])) throw new AmqpError("FRAME_ERROR", `the frame type ${bytes[at]} is unknown`);
    const size = bytes.readUInt32BE(at + 3);
    // Some clients count only the payload against the limit, which RabbitMQ lets pass.
    if (size <= this.maxFrameBytes) return size + OVERHEAD_BYTES;
    throw new AmqpError("FRAME_ERROR", `a frame of ${size} bytes is larger than frame_max, ${this.maxFrameBytes}`);
  }

  #emit(bytes: Buffer, start: number, end: number): void {
    if (!this.#greeted) {
      this.#greeted = true;
      return this.#handler.greeted(bytes.subarray(start, end));
    }
    if (bytes[end - 1] !== FRAME_END) throw new AmqpError("FRAME_ERROR", "a frame does not end where its size says");
    this.#handler.frame(bytes[start], bytes.readUInt16BE(start + 1), bytes.subarray(start + HEAD_BYTES, end - 1));
  }
}

export class FrameWriter {
  maxFrameBytes: number = MIN_FRAME_BYTES;
  readonly #writer: WireWriter;

  constructor(output: ByteWriter) {
    this.#writer = new WireWriter(output);
  }

  method(channel: number, method: Method): void {
    const start = this.#begin(FrameType.method, channel);
    writeMethod(this.#writer, method);
    this.#end(start);
  }

  /** Follows the method that carries it. */
  content(channel: number, properties: Buffer, body: Slice): void {
    const header = this.#beginHeader(channel, body);
    this.#writer.output.bytes(properties);
    this.#end(header);
    this.#body(channel, body);
  }

  /** What `method` and `content` would write, without their objects and strings. */
  delivery(channel: number, { consumerTag, tag, redelivered, envelope, body }: Outgoing): void {
    const writer = this.#writer;
    const start = this.#begin(FrameType.method, channel);
    writer.u16(DELIVER.classId);
    writer.u16(DELIVER.methodId);
    writer.shortString(consumerTag);
    writer.u64(tag);
    writer.u8(redelivered ? 1 : 0);
    writer.output.slice(envelope.exchange);
    writer.output.slice(envelope.key);
    this.#end(start);
    const header = this.#beginHeader(channel, body);
    writer.output.slice(envelope.properties);
    this.#end(header);
    this.#body(channel, body);
  }

  heartbeat(): void {
    this.#end(this.#begin(FrameType.heartbeat, 0));
  }

  #beginHeader(channel: number, body: Slice): number {
    const start = this.#begin(FrameType.header, channel);
    this.#writer.u16(BASIC_CLASS);
    this.#writer.u16(0);
    this.#writer.u64(body.length);
    return start;
  }

  #body(channel: number, body: Slice): void {
    const step = this.maxFrameBytes - OVERHEAD_BYTES;
    for (let at = body.start; at < body.end; at += step) {
      const start = this.#begin(FrameType.body, channel);
      this.#writer.output.copy(body.region, at, Math.min(at + step, body.end));
      this.#end(start);
    }
  }

  #begin(type: number, channel: number): number {
    const { output } = this.#writer;
    const at = output.claim(HEAD_BYTES);
    output.region.view.setUint8(at, type);
    output.region.view.setUint16(at + 1, channel);
    return at + 3;
  }

  #end(start: number): void {
    this.#writer.endSized(start);
    this.#writer.u8(FRAME_END);
  }
}
