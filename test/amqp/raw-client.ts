import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { FrameReader, FrameType, FrameWriter, PROTOCOL_HEADER } from "../../broker/amqp/frames.ts";
import { readMethod, type Method, type MethodName } from "../../broker/amqp/methods.ts";
import { ByteWriter } from "../../broker/model/byte-writer.ts";
import { Slice } from "../../broker/model/bytes.ts";
import { eventually } from "../support/brokers.ts";

const NO_PROPERTIES = Buffer.alloc(2);

/** For what amqplib will not send. */
export class RawClient {
  readonly socket: Socket;
  readonly closed: Promise<unknown>;
  heartbeats = 0;
  readonly #received: Method[] = [];

  constructor(url: string) {
    const { hostname, port } = new URL(url);
    const reader = new FrameReader({
      greeted: () => {},
      frame: (type, _, payload) => {
        if (type === FrameType.method) this.#received.push(readMethod(payload)!);
        if (type === FrameType.heartbeat) this.heartbeats++;
      },
    });
    reader.feed(PROTOCOL_HEADER);
    reader.maxFrameBytes = Infinity;
    this.socket = connect({ host: hostname, port: Number(port), noDelay: true }).on("data", (bytes) =>
      reader.feed(bytes),
    );
    this.closed = once(this.socket, "close").catch(() => {});
    this.socket.on("error", () => {}).write(PROTOCOL_HEADER);
    onTestFinished(() => void this.socket.destroy());
  }

  /** With channel 1 open. */
  static async open(url: string, heartbeat = 0): Promise<RawClient> {
    const client = new RawClient(url);
    await client.expect("connection.start");
    client.send(
      {
        name: "connection.start-ok",
        properties: new Map(),
        mechanism: "PLAIN",
        response: "\0guest\0guest",
        locale: "en_US",
      },
      0,
    );
    await client.expect("connection.tune");
    client.send({ name: "connection.tune-ok", channelMax: 10, frameMax: 8192, heartbeat }, 0);
    client.send({ name: "connection.open", vhost: "/" }, 0);
    await client.expect("connection.open-ok");
    client.send({ name: "channel.open" });
    await client.expect("channel.open-ok");
    return client;
  }

  send(method: Method, channel = 1): void {
    this.socket.write(framed((writer) => writer.method(channel, method)));
  }

  publish(queue: string, body: string): void {
    this.socket.write(publishFrames(queue, body));
  }

  /** The next method, which must be this one. */
  async expect<Name extends MethodName>(name: Name): Promise<Method<Name>> {
    await eventually(() => {
      if (this.#received.length === 0) throw new Error(`${name} has not come`);
    });
    const method = this.#received.shift()!;
    if (method.name !== name) throw new Error(`${JSON.stringify(method)} came in place of ${name}`);
    return method as Method<Name>;
  }
}

export function framed(write: (writer: FrameWriter) => void): Buffer {
  const output = new ByteWriter();
  write(new FrameWriter(output));
  return output.take();
}

export function publishFrames(queue: string, body: string): Buffer {
  return framed((writer) => {
    writer.method(1, { name: "basic.publish", exchange: "", key: queue, mandatory: false, immediate: false });
    writer.content(1, NO_PROPERTIES, Slice.ofText(body));
  });
}

export function rawFrame(type: number, channel: number, payload: number[], end = 0xce): Buffer {
  return Buffer.of(type, 0, channel, 0, 0, 0, payload.length, ...payload, end);
}
