import { ByteReader } from "../model/byte-reader.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { Slice, type Region } from "../model/bytes.ts";
import type { StreamCounters } from "../model/counters.ts";
import type { BrokerError } from "../model/errors.ts";
import type { StoredMessage } from "../model/message.ts";
import { Delivery, type Notice, type Receipt, type StreamEvent, type StreamSink } from "../model/outputs.ts";
import type { MessageRecord } from "../model/records.ts";
import type { Held } from "./tenure.ts";

/** Past this many bytes of held messages, consumers get no more until some have left. */
const MAX_HELD_MESSAGE_BYTES = 4 * 1024 * 1024;
/** What a message counts beyond its payload. */
const MESSAGE_OVERHEAD_BYTES = 128;
const MAX_SPARE_BYTES = 256 * 1024;

const Output = {
  stored: 0,
  receipt: 1,
  refused: 2,
  confirmed: 3,
  delivered: 4,
  /** To the consumer, target and pin of the delivery before it. */
  deliveredAlike: 5,
  found: 6,
  republished: 7,
  notice: 8,
  event: 9,
  custom: 10,
} as const;

/** The outputs of one entry: numbers and subjects packed as bytes, and beside them whatever is an object already. */
class Packed {
  readonly bytes: ByteWriter = new ByteWriter();
  readonly objects: unknown[] = [];
  readonly customs: Held[] = [];
  messageBytes = 0;
}

/** A sink that keeps what it is given until its entry commits. A message is kept as its place in the log. */
export class HeldOutputs implements StreamSink {
  /** Lets outputs through at once, for the notices with which a leadership ends. */
  immediate = false;
  readonly #sink: StreamSink;
  readonly #counters: StreamCounters;
  readonly #wake: () => void;
  #open: Packed | undefined;
  #spare: Packed | undefined;
  #messageBytes = 0;
  /** Of the last delivery in the open batch, as copies within it. */
  readonly #last = new Delivery();
  #hasLast = false;
  readonly #reader = new ByteReader();
  readonly #delivery = new Delivery();
  readonly #subject = new Slice();

  constructor(sink: StreamSink, counters: StreamCounters, wake: () => void) {
    this.#sink = sink;
    this.#counters = counters;
    this.#wake = wake;
  }

  get full(): boolean {
    return this.#messageBytes >= MAX_HELD_MESSAGE_BYTES;
  }

  cut(): Held | undefined {
    const packed = this.#open;
    if (!packed) return undefined;
    this.#open = undefined;
    this.#hasLast = false;
    return {
      release: () => this.#release(packed),
      discard: () => packed.customs.forEach((custom) => custom.discard()),
    };
  }

  hold(custom: Held): void {
    const packed = this.#begin(Output.custom);
    packed.objects.push(custom);
    packed.customs.push(custom);
  }

  stored(reply: Slice, sequence: number, duplicate: boolean): void {
    const { bytes } = this.#beginTo(Output.stored, reply);
    bytes.f64(sequence);
    bytes.u8(duplicate ? 1 : 0);
  }

  receipt(reply: Slice, receipt: Receipt): void {
    this.#beginTo(Output.receipt, reply).objects.push(receipt);
  }

  refused(reply: Slice, error: BrokerError): void {
    this.#beginTo(Output.refused, reply).objects.push(error);
  }

  confirmed(reply: Slice): void {
    this.#beginTo(Output.confirmed, reply);
  }

  delivered(delivery: Delivery): void {
    const { target, consumer, pinId } = delivery;
    const last = this.#last;
    const alike =
      this.#hasLast && last.target.equals(target) && last.consumer.equals(consumer) && last.pinId.equals(pinId);
    const packed = this.#begin(alike ? Output.deliveredAlike : Output.delivered);
    const { bytes } = packed;
    if (!alike) {
      keep(bytes, target, last.target);
      keep(bytes, consumer, last.consumer);
      keep(bytes, pinId, last.pinId);
      this.#hasLast = true;
    }
    this.#keepMessage(packed, delivery.message);
    bytes.f64(delivery.deliveries);
    bytes.f64(delivery.consumerSequence);
    bytes.f64(delivery.pending);
    bytes.u8(delivery.headersOnly ? 1 : 0);
    bytes.u8(delivery.captured ? 1 : 0);
    const counters = this.#counters;
    counters.deliveredMessages++;
    counters.deliveredBytes += delivery.message.payload.length;
    if (delivery.deliveries > 1) counters.redeliveredMessages++;
  }

  costOf(delivery: Delivery): number {
    return this.#sink.costOf(delivery);
  }

  isBacklogged(target: Slice, cleared: () => void): boolean {
    return this.#sink.isBacklogged(target, cleared);
  }

  found(reply: Slice, message: StoredMessage, bodyOnly: boolean, pending: number, previousSequence: number): void {
    const packed = this.#beginTo(Output.found, reply);
    this.#keepMessage(packed, message as MessageRecord);
    packed.bytes.u8(bodyOnly ? 1 : 0);
    packed.bytes.f64(pending);
    packed.bytes.f64(previousSequence);
  }

  republished(subject: Slice, message: StoredMessage, previousSequence: number, headersOnly: boolean): void {
    const packed = this.#beginTo(Output.republished, subject);
    this.#keepMessage(packed, message as MessageRecord);
    packed.bytes.f64(previousSequence);
    packed.bytes.u8(headersOnly ? 1 : 0);
  }

  notice(target: Slice, notice: Notice): void {
    if (this.immediate) this.#sink.notice(target, notice);
    else this.#beginTo(Output.notice, target).objects.push(notice);
  }

  event(event: StreamEvent): void {
    if (this.immediate) this.#sink.event(event);
    else this.#begin(Output.event).objects.push(event);
  }

  #begin(output: number): Packed {
    if (!this.#open) {
      this.#open = this.#spare ?? new Packed();
      this.#spare = undefined;
      this.#wake();
    }
    this.#open.bytes.u8(output);
    return this.#open;
  }

  #beginTo(output: number, subject: Slice): Packed {
    const packed = this.#begin(output);
    packed.bytes.sized(subject);
    return packed;
  }

  #keepMessage(packed: Packed, { region, offset, payload }: MessageRecord): void {
    packed.objects.push(region);
    packed.bytes.u32(offset);
    packed.messageBytes += payload.length + MESSAGE_OVERHEAD_BYTES;
    this.#messageBytes += payload.length + MESSAGE_OVERHEAD_BYTES;
  }

  #release(packed: Packed): void {
    const { bytes, objects } = packed;
    const reader = this.#reader.open(bytes.region, 0, bytes.length);
    for (let position = 0; !reader.done;) {
      const output = reader.u8();
      if (output === Output.stored) this.#sink.stored(reader.sized(this.#subject), reader.f64(), reader.u8() === 1);
      else if (output === Output.confirmed) this.#sink.confirmed(reader.sized(this.#subject));
      else this.#releaseWith(output, objects[position++]);
    }
    const wasFull = this.full;
    this.#messageBytes -= packed.messageBytes;
    if (wasFull) this.#wake();
    if (bytes.length > MAX_SPARE_BYTES) return;
    bytes.reset();
    objects.length = packed.customs.length = packed.messageBytes = 0;
    this.#spare = packed;
  }

  #releaseWith(output: number, object: unknown): void {
    const reader = this.#reader;
    const sink = this.#sink;
    if (output === Output.deliveredAlike || output === Output.delivered) return this.#deliver(output, object as Region);
    if (output === Output.event) return sink.event(object as StreamEvent);
    if (output === Output.custom) return (object as Held).release();
    const subject = reader.sized(this.#subject);
    if (output === Output.receipt) return sink.receipt(subject, object as Receipt);
    if (output === Output.refused) return sink.refused(subject, object as BrokerError);
    if (output === Output.notice) return sink.notice(subject, object as Notice);
    const message = this.#delivery.message.read(object as Region, reader.u32());
    if (output === Output.found) sink.found(subject, message, reader.u8() === 1, reader.f64(), reader.f64());
    else sink.republished(subject, message, reader.f64(), reader.u8() === 1);
  }

  #deliver(output: number, region: Region): void {
    const reader = this.#reader;
    const delivery = this.#delivery;
    if (output === Output.delivered) {
      reader.sized(delivery.target);
      reader.sized(delivery.consumer);
      reader.sized(delivery.pinId);
    }
    delivery.message.read(region, reader.u32());
    delivery.deliveries = reader.f64();
    delivery.consumerSequence = reader.f64();
    delivery.pending = reader.f64();
    delivery.headersOnly = reader.u8() === 1;
    delivery.captured = reader.u8() === 1;
    this.#sink.delivered(delivery);
  }
}

function keep(bytes: ByteWriter, slice: Slice, copy: Slice): void {
  bytes.sized(slice);
  copy.set(bytes.region, bytes.length - slice.length, bytes.length);
}
