import { randomUUID } from "node:crypto";
import { connect, type ChannelModel, type ConfirmChannel, type ConsumeMessage, type Options } from "amqplib";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { eventually, startTestCluster, type TestCluster } from "../support/brokers.ts";

export function unique(prefix: string): string {
  return `${prefix}.${randomUUID()}`;
}

/** It is closed after the test. Its errors show in what is awaited. */
export async function open(url: string, socketOptions?: object): Promise<ChannelModel> {
  const connection = await connect(url, { noDelay: true, ...socketOptions });
  connection.setMaxListeners(0).on("error", () => {});
  onTestFinished(() => connection.close().catch(() => {}));
  return connection;
}

export async function channelOn(connection: ChannelModel): Promise<ConfirmChannel> {
  const channel = await connection.createConfirmChannel();
  channel.on("error", () => {});
  return channel;
}

export async function channelAt(url: string): Promise<ConfirmChannel> {
  return channelOn(await open(url));
}

/**
 * Three brokers for a whole file, which get its connections in turn. `AMQP_PEER=amqp://…` runs the file against a
 * RabbitMQ instead, to check what it expects.
 */
export function sharedCluster() {
  let cluster: TestCluster | undefined;
  let turn = 0;
  beforeAll(async () => {
    if (!process.env.AMQP_PEER) cluster = await startTestCluster(3, { shared: true, amqp: {} });
  });
  afterAll(() => cluster?.close());
  const url = () => process.env.AMQP_PEER ?? cluster!.brokers[turn++ % 3].amqpUrl;
  return { url, connection: () => open(url()), channel: () => channelAt(url()) };
}

export async function queueOn(channel: ConfirmChannel, args: object = {}): Promise<string> {
  return (await channel.assertQueue(unique("queue"), { arguments: args })).queue;
}

/** Resolves to whether each was confirmed. */
export function publish(
  channel: ConfirmChannel,
  exchange: string,
  key: string,
  bodies: string[],
  options: Options.Publish = {},
) {
  const one = (body: string) =>
    new Promise<boolean>((resolve) =>
      channel.publish(exchange, key, Buffer.from(body), options, (error) => resolve(!error)),
    );
  return Promise.all(bodies.map(one));
}

export function send(channel: ConfirmChannel, queue: string, bodies: string[], options?: Options.Publish) {
  return publish(channel, "", queue, bodies, options);
}

/** The bodies of all that is ready. */
export async function drain(channel: ConfirmChannel, queue: string): Promise<string[]> {
  const bodies: string[] = [];
  for (let message; (message = await channel.get(queue, { noAck: true }));) bodies.push(String(message.content));
  return bodies;
}

export function next(channel: ConfirmChannel, queue: string, options: Options.Get = { noAck: true }) {
  return eventually(async () => {
    const message = await channel.get(queue, options);
    if (!message) throw new Error(`${queue} is empty`);
    return message;
  });
}

export async function collect(channel: ConfirmChannel, queue: string, options: Options.Consume = {}) {
  const messages: ConsumeMessage[] = [];
  const inbox = {
    messages,
    cancelled: false,
    bodies: () => messages.map(({ content }) => String(content)),
    async has(count: number) {
      await eventually(() => {
        if (messages.length < count) throw new Error(`${messages.length} of ${count} messages have come`);
      });
      return messages;
    },
  };
  const { consumerTag } = await channel.consume(
    queue,
    (message) => (message ? messages.push(message) : (inbox.cancelled = true)),
    options,
  );
  return Object.assign(inbox, { consumerTag });
}

/** The error with which the broker closes the channel or the connection. */
export async function refusal(connection: ChannelModel, act: (channel: ConfirmChannel) => unknown) {
  const channel = await channelOn(connection);
  return new Promise<{ code: number; closes: string; message: string }>((resolve) => {
    channel.once("error", ({ code, message }) => resolve({ code, closes: "channel", message }));
    connection.once("error", ({ code, message }) => resolve({ code, closes: "connection", message }));
    Promise.resolve(act(channel)).catch(() => {});
  });
}

export function numbered(count: number, prefix = "m"): string[] {
  return Array.from({ length: count }, (_, at) => `${prefix}${at}`);
}
