// A load generator for AMQP that makes no promise for a message, and checks the order and the bytes of all that it gets.
import assert from "node:assert/strict";
import { connect, type Socket } from "node:net";
import { FrameReader, FrameType, FrameWriter, PROTOCOL_HEADER } from "../../broker/amqp/frames.ts";
import { readMethod, type Method } from "../../broker/amqp/methods.ts";
import { writeProperties } from "../../broker/model/amqp/properties.ts";
import { ByteWriter } from "../../broker/model/byte-writer.ts";
import { Slice } from "../../broker/model/bytes.ts";
import { SMALL } from "./rows.ts";

const PERSISTENT = writeProperties({ deliveryMode: 2 });
/** Its fields go unread: the broker refuses an ack with a wrong tag, and the body says which message it is. */
const DELIVER_ID = 0x003c003c;
/** Where the low half of the tag is in the frame of an ack. */
const ACK_TAG_AT = 15;
const FRAME_BYTES = 128 * 1024;

function bodyFor(number: number, body: Buffer): Buffer {
  body.writeDoubleLE(number);
  return body;
}

export class AmqpLoad {
  readonly #socket: Socket;
  readonly #output = new ByteWriter();
  readonly #writer = new FrameWriter(this.#output);
  #hear: (method: Method) => void = () => {};
  #hearBody: (body: Buffer) => void = () => {};
  #fail: (error: unknown) => void = () => {};

  private constructor(url: string) {
    const { hostname: host, port } = new URL(url);
    const reader = new FrameReader({
      greeted: () => {},
      frame: (type, _, payload) => {
        if (type === FrameType.method && payload.readUInt32BE() !== DELIVER_ID) this.#hear(readMethod(payload)!);
        else if (type === FrameType.body) this.#hearBody(payload);
      },
    });
    reader.feed(PROTOCOL_HEADER);
    reader.maxFrameBytes = FRAME_BYTES;
    this.#socket = connect({ host, port: Number(port), noDelay: true });
    this.#socket
      .on("error", (error) => this.#fail(error))
      .on("close", () => this.#fail(new Error("the broker hung up")));
    this.#socket.on("data", (bytes) => {
      try {
        reader.feed(bytes);
        this.#flush();
      } catch (error) {
        this.#fail(error);
      }
    });
  }

  static async open(url: string): Promise<AmqpLoad> {
    const load = new AmqpLoad(url);
    const login = { properties: new Map(), mechanism: "PLAIN", response: "\0guest\0guest", locale: "en_US" };
    load.#output.bytes(PROTOCOL_HEADER);
    await load.#ask(0, undefined, "connection.start");
    await load.#ask(0, { name: "connection.start-ok", ...login }, "connection.tune");
    load.#writer.method(0, { name: "connection.tune-ok", channelMax: 1, frameMax: FRAME_BYTES, heartbeat: 0 });
    await load.#ask(0, { name: "connection.open", vhost: "/" });
    await load.#ask(1, { name: "channel.open" });
    return load;
  }

  /** Resolves to how many were confirmed in all, and to their rate after the warm-up. */
  async publish(queue: string, warmUpMs: number, durationMs: number): Promise<{ count: number; rate: number }> {
    await this.#ask(1, { name: "confirm.select", noWait: false });
    const body = Slice.ofBytes(Buffer.alloc(SMALL.bodyBytes, "x"));
    const unconfirmed = new Set<number>();
    const timedFromMs = performance.now() + warmUpMs;
    let [sent, timed] = [0, 0];
    const fill = (): void => {
      while (unconfirmed.size < SMALL.inFlight) {
        unconfirmed.add(++sent);
        bodyFor(sent, body.region.bytes);
        this.#writer.method(1, { name: "basic.publish", exchange: "", key: queue, mandatory: true, immediate: false });
        this.#writer.content(1, PERSISTENT, body);
      }
    };
    fill();
    await this.#until((method) => {
      if (method.name !== "basic.ack") throw new Error(`a publish was answered with ${JSON.stringify(method)}`);
      const before = unconfirmed.size;
      assert(unconfirmed.delete(method.tag), "an ack for no open publish");
      for (const number of method.multiple ? unconfirmed : [])
        if (number > method.tag || !unconfirmed.delete(number)) break;
      const elapsedMs = performance.now() - timedFromMs;
      if (elapsedMs >= durationMs) return unconfirmed.size === 0;
      if (elapsedMs >= 0) timed += before - unconfirmed.size;
      fill();
      return false;
    });
    return { count: sent, rate: (timed * 1000) / durationMs };
  }

  /** Acks each by itself. The first quarter is not timed, and the prefetch makes the rest wait for the acks. */
  async consume(queue: string, count: number): Promise<number> {
    await this.#ask(1, { name: "basic.qos", size: 0, count: SMALL.inFlight, global: false });
    const expected = Buffer.alloc(SMALL.bodyBytes, "x");
    const untimed = Math.ceil(count / 4);
    let [received, timedFromMs] = [0, 0];
    this.#writer.method(1, { name: "basic.ack", tag: 0, multiple: false });
    const ack = Slice.ofBytes(this.#output.take());
    this.#hearBody = (body) => {
      assert(body.equals(bodyFor(++received, expected)), "a delivery is damaged or out of turn");
      ack.region.view.setUint32(ACK_TAG_AT, received);
      this.#output.slice(ack);
      if (received === untimed) timedFromMs = performance.now();
      if (received === count)
        this.#writer.method(1, { name: "channel.close", code: 200, text: "", classId: 0, methodId: 0 });
    };
    const flags = { noLocal: false, noAck: false, exclusive: false, noWait: true };
    this.#writer.method(1, { name: "basic.consume", queue, consumerTag: "load", ...flags, arguments: new Map() });
    await this.#ask(1, undefined, "channel.close-ok");
    return ((count - untimed) * 1000) / (performance.now() - timedFromMs);
  }

  async close(): Promise<void> {
    await this.#ask(0, { name: "connection.close", code: 200, text: "", classId: 0, methodId: 0 });
    // RabbitMQ follows its answer with a reset.
    this.#socket.destroy();
  }

  #ask(channel: number, method: Method | undefined, answer = `${method?.name}-ok`): Promise<void> {
    if (method) this.#writer.method(channel, method);
    return this.#until((heard) => {
      assert.equal(heard.name, answer, JSON.stringify(heard));
      return true;
    });
  }

  #until(isLast: (method: Method) => boolean): Promise<void> {
    this.#flush();
    return new Promise((resolve, reject) => {
      this.#fail = reject;
      this.#hear = (method) => isLast(method) && resolve();
    });
  }

  #flush(): void {
    if (this.#output.length > 0) this.#socket.write(this.#output.take());
  }
}
