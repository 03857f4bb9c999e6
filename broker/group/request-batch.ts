import { ByteReader } from "../model/byte-reader.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import type { Slice } from "../model/bytes.ts";
import { parseJson, writeJson } from "../model/json.ts";
import { Message } from "../model/message.ts";
import { Acknowledgement, type AckKind, type StreamCommand } from "../model/requests.ts";

/** Takes the requests to a stream that have no reply but what the stream's sink sends. Arguments are lent. */
export interface RequestHandler {
  publish(message: Message): void;
  acknowledge(ack: Acknowledgement): void;
  /** The commonest direct get, which as a command would cost several objects. The subject has no wildcard. */
  getLast(subject: Slice, reply: Slice): void;
  command(command: StreamCommand): void;
}

const Request = { publish: 0, acknowledge: 1, command: 2, getLast: 3 } as const;

/** Packs requests that must wait, or travel to another broker. */
export class RequestWriter implements RequestHandler {
  readonly bytes: ByteWriter = new ByteWriter();

  publish({ subject, reply, payload, headerLength }: Message): void {
    const { bytes } = this;
    bytes.u8(Request.publish);
    bytes.sized(subject);
    bytes.sized(reply);
    bytes.u32(headerLength);
    bytes.sized(payload);
  }

  acknowledge(ack: Acknowledgement): void {
    const { bytes } = this;
    bytes.u8(Request.acknowledge);
    bytes.u8(ack.kind);
    bytes.sized(ack.consumer);
    bytes.f64(ack.streamSequence);
    bytes.f64(ack.consumerSequence);
    bytes.f64(ack.deliveries);
    bytes.f64(ack.delayMs);
    bytes.sized(ack.reason);
    bytes.sized(ack.reply);
  }

  getLast(subject: Slice, reply: Slice): void {
    const { bytes } = this;
    bytes.u8(Request.getLast);
    bytes.sized(subject);
    bytes.sized(reply);
  }

  command(command: StreamCommand): void {
    this.bytes.u8(Request.command);
    this.bytes.sizedText(writeJson(command));
  }
}

/** Unpacks one batch. Any suffix that starts at a request is a batch too. */
export class RequestReader {
  readonly #reader: ByteReader;
  readonly #start: number;
  readonly #message = new Message();
  readonly #ack = new Acknowledgement();

  constructor(batch: Slice) {
    this.#reader = ByteReader.of(batch);
    this.#start = batch.start;
  }

  get done(): boolean {
    return this.#reader.done;
  }

  get takenBytes(): number {
    return this.#reader.position - this.#start;
  }

  next(handler: RequestHandler): void {
    const reader = this.#reader;
    const { subject, reply } = this.#message;
    const request = reader.u8();
    if (request === Request.publish) handler.publish(this.#readMessage());
    else if (request === Request.acknowledge) handler.acknowledge(this.#readAck());
    else if (request === Request.getLast) handler.getLast(reader.sized(subject), reader.sized(reply));
    else handler.command(parseJson(reader.sizedText()) as StreamCommand);
  }

  #readMessage(): Message {
    const reader = this.#reader;
    const message = this.#message;
    reader.sized(message.subject);
    reader.sized(message.reply);
    message.headerLength = reader.u32();
    reader.sized(message.payload);
    return message;
  }

  #readAck(): Acknowledgement {
    const reader = this.#reader;
    const ack = this.#ack;
    ack.kind = reader.u8() as AckKind;
    reader.sized(ack.consumer);
    ack.streamSequence = reader.f64();
    ack.consumerSequence = reader.f64();
    ack.deliveries = reader.f64();
    ack.delayMs = reader.f64();
    reader.sized(ack.reason);
    reader.sized(ack.reply);
    return ack;
  }
}
