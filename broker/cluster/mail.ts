import type { Host } from "../host/host.ts";
import { boxOf, brokerOf, tagOf, type LeaseAnswer, type LeaseHome } from "../model/amqp/lease.ts";
import { ByteReader } from "../model/byte-reader.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import { Delivery } from "../model/outputs.ts";
import { FrameKind, type Peers } from "./peers.ts";

const Item = { stored: 0, refused: 1, answered: 2, delivered: 3, reply: 4 } as const;
/** A frame ends at this size, so that control frames can get in between. */
const FRAME_BYTES = 128 * 1024;

/** Gets one lease's outputs, in the order of each leader. A delivery is lent. */
export interface Mailbox {
  published(tag: number, stored: boolean): void;
  answered(tag: number, answer: LeaseAnswer): void;
  delivered(tag: number, delivery: Delivery): void;
}

/** A message that passes no queue. Only its payload and the length of its header block are set. */
export type ReplyBox = (delivery: Delivery) => void;

/** Carries what queues have to say to AMQP channels, on this broker or another. What cannot be carried is dropped. */
export class Mail {
  readonly broker: string;
  readonly #peers: Peers;
  readonly #host: Host;
  readonly #boxes = new Map<number, Mailbox>();
  readonly #replyBoxes = new Map<string, ReplyBox>();
  readonly #unsent = new Map<string, ByteWriter>();
  readonly #delivery = new Delivery();
  readonly #name = new Slice();
  /** The broker of the last address, whose name then need not become a string again. */
  #recent = { name: new Slice(), broker: "" };
  #lastBox = 0;

  constructor(self: string, peers: Peers, host: Host) {
    this.broker = self;
    this.#peers = peers;
    this.#host = host;
    peers.handle(FrameKind.mail, (_, frame) => this.#receive(ByteReader.of(frame)));
  }

  open(mailbox: Mailbox): LeaseHome {
    // An ack for an earlier run of this broker may yet be committed, and must find nobody.
    this.#lastBox ||= Math.floor(this.#host.random.fraction() * 2 ** 52);
    this.#boxes.set(++this.#lastBox, mailbox);
    return { broker: this.broker, box: this.#lastBox };
  }

  close({ box }: LeaseHome): void {
    this.#boxes.delete(box);
  }

  /** Returns the function that ends it. */
  awaitReplies(account: string, token: string, box: ReplyBox): () => void {
    this.#replyBoxes.set(`${account} ${token}`, box);
    return () => void this.#replyBoxes.delete(`${account} ${token}`);
  }

  /** False if it surely reaches nobody. */
  reply(broker: string, account: string, token: string, delivery: Delivery): boolean {
    const key = `${account} ${token}`;
    if (broker === this.broker) this.#replyBoxes.get(key)?.(delivery);
    if (!this.#peers.connected.has(broker)) return broker === this.broker && this.#replyBoxes.has(key);
    const writer = this.#writerFor(broker, Item.reply);
    writer.sizedText(key);
    writeDelivery(writer, delivery);
    return true;
  }

  published(address: Slice, stored: boolean): void {
    if (!this.#begin(address, stored ? Item.stored : Item.refused))
      this.#boxes.get(boxOf(address))?.published(tagOf(address), stored);
  }

  answered(address: Slice, answer: LeaseAnswer): void {
    const writer = this.#begin(address, Item.answered);
    if (writer) writer.sizedText(answer);
    else this.#boxes.get(boxOf(address))?.answered(tagOf(address), answer);
  }

  delivered(delivery: Delivery): void {
    const writer = this.#begin(delivery.target, Item.delivered);
    if (writer) writeDelivery(writer, delivery);
    else this.#boxes.get(boxOf(delivery.target))?.delivered(tagOf(delivery.target), delivery);
  }

  /** Undefined for an address on this broker. */
  #begin(address: Slice, item: number): ByteWriter | undefined {
    const name = brokerOf(address, this.#name);
    if (!name.equals(this.#recent.name)) this.#recent = { name: name.clone(), broker: name.byteString() };
    if (this.#recent.broker === this.broker) return undefined;
    const writer = this.#writerFor(this.#recent.broker, item);
    writer.f64(boxOf(address));
    writer.f64(tagOf(address));
    return writer;
  }

  #writerFor(broker: string, item: number): ByteWriter {
    if ((this.#unsent.get(broker)?.length ?? 0) >= FRAME_BYTES) this.#send();
    if (this.#unsent.size === 0) this.#host.clock.atTurnEnd(this.#send);
    let writer = this.#unsent.get(broker);
    if (!writer) this.#unsent.set(broker, (writer = new ByteWriter(4096)));
    writer.u8(item);
    return writer;
  }

  readonly #send = (): void => {
    for (const [broker, writer] of this.#unsent) {
      const peer = this.#peers.connected.get(broker);
      peer?.send(FrameKind.mail, "bulk", [writer.take()]);
      peer?.flush();
    }
    this.#unsent.clear();
  };

  #receive(reader: ByteReader): void {
    while (!reader.done) {
      const item = reader.u8();
      if (item === Item.reply) {
        const box = this.#replyBoxes.get(reader.sizedText());
        readDelivery(reader, this.#delivery);
        box?.(this.#delivery);
        continue;
      }
      const mailbox = this.#boxes.get(reader.f64());
      const tag = reader.f64();
      if (item === Item.answered) {
        const answer = reader.sizedText() as LeaseAnswer;
        mailbox?.answered(tag, answer);
      } else if (item === Item.delivered) {
        readDelivery(reader, this.#delivery);
        mailbox?.delivered(tag, this.#delivery);
      } else mailbox?.published(tag, item === Item.stored);
    }
  }
}

function writeDelivery(writer: ByteWriter, { message, deliveries, pending }: Delivery): void {
  writer.f64(message.sequence);
  writer.f64(deliveries);
  writer.f64(pending);
  writer.u32(message.headerLength);
  writer.sized(message.payload);
}

function readDelivery(reader: ByteReader, into: Delivery): void {
  into.message.sequence = reader.f64();
  into.deliveries = reader.f64();
  into.pending = reader.f64();
  into.message.headerLength = reader.u32();
  reader.sized(into.message.payload);
}
