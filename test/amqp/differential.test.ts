import type { ChannelModel, ConfirmChannel, GetMessage } from "amqplib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Dice } from "../differential/dice.ts";
import { startTestBroker, type TestBroker } from "../support/brokers.ts";
import { Rabbits } from "../support/rabbitmq.ts";
import { channelOn, collect, numbered, open, publish, send } from "./rig.ts";

const STEPS = 250;
const [FIRST_SEED, LAST_SEED] = (process.env.SEEDS ?? "1-4").split("-").map(Number);
const SEEDS = Array.from({ length: (LAST_SEED ?? FIRST_SEED) - FIRST_SEED + 1 }, (_, at) => FIRST_SEED + at);

let rabbit: Rabbits;
let millrace: TestBroker;
beforeAll(async () => {
  rabbit = await Rabbits.start(1, { plugins: ["rabbitmq_shovel"] });
  millrace = await startTestBroker({ shared: true, amqp: {} });
});
afterAll(() => Promise.all([rabbit?.remove(), millrace?.close()]));

type Step = [description: string, act: (channel: ConfirmChannel) => Promise<unknown>];

/** One broker, whose channel is opened again after each error. */
class Side {
  readonly #connection: ChannelModel;
  #channel: ConfirmChannel | undefined;

  constructor(connection: ChannelModel) {
    this.#connection = connection;
  }

  async run([, act]: Step): Promise<unknown> {
    const channel = (this.#channel ??= await channelOn(this.#connection));
    const outcome: { result?: unknown; code?: number; returned?: number } = {};
    channel.removeAllListeners("return").on("return", ({ fields }: any) => (outcome.returned = fields.replyCode));
    channel.removeAllListeners("error").on("error", ({ code }: any) => (outcome.code = code));
    const result = await act(channel).catch(() => undefined);
    if (outcome.code) this.#channel = undefined;
    else outcome.result = result;
    return outcome;
  }
}

/** Without the times, and what only newer releases of RabbitMQ write. */
function comparable(
  message: Pick<GetMessage, "content" | "properties"> & {
    fields: { exchange: string; routingKey: string; redelivered: boolean };
  },
) {
  const { exchange, routingKey, redelivered } = message.fields;
  const { headers = {}, ...properties } = message.properties;
  const kept = Object.entries(headers).filter(([name]) => !name.startsWith("x-last-death-"));
  const [last, ...earlier] = headers["x-death"]?.map((death) => ({ ...death, time: undefined })) ?? [];
  // RabbitMQ 3.10 puts only the last death in its place.
  const deaths = [last, ...earlier.sort((one, other) => one.queue.localeCompare(other.queue))];
  return {
    body: String(message.content),
    exchange,
    routingKey,
    redelivered,
    properties,
    headers: { ...Object.fromEntries(kept), "x-death": deaths },
  };
}

function routingStep(dice: Dice, stem: string, body: string): Step {
  const types = ["direct", "fanout", "topic", "topic", "headers"];
  const [one, other] = [dice.between(0, types.length - 1), dice.between(0, types.length - 1)];
  const [exchange, second] = [`${stem}x${one}`, `${stem}x${other}`];
  const queueNumber = dice.between(0, 3);
  const queue = `${stem}q${queueNumber}`;
  const words = (...choices: string[]) =>
    Array.from({ length: dice.between(0, 3) }, () => dice.pick(...choices)).join(".");
  const [pattern, key] = [words("a", "b", "*", "#"), words("a", "a", "b", "")];
  const headers = dice.pick<object>({}, { k: 1 }, { k: 2 }, { k: 1, s: "a" }, { s: "a" });
  const rule = types[one] === "headers" ? { ...headers, "x-match": dice.pick("all", "any") } : {};
  const usually = <Value>(value: Value, rarely: Value) => (dice.fraction() < 0.92 ? value : rarely);
  const type = usually(types[one], "fanout");
  const exchangeOptions = { autoDelete: one === 1, alternateExchange: one === 0 ? `${stem}x1` : undefined };
  const limits = [{}, { maxLength: 2 }, { maxLength: 2, overflow: "reject-publish" }, { maxPriority: 2 }];
  const queueOptions = usually(limits[queueNumber], {});
  const options = { mandatory: true, headers, priority: dice.between(0, 3), CC: usually(undefined, ["a"]) };
  const [ifEmpty, ifUnused] = [dice.pick(true, false), dice.pick(true, false)];
  const steps: [weight: number, ...Step][] = [
    [6, `declare ${exchange} ${type}`, (it) => it.assertExchange(exchange, type, exchangeOptions)],
    [6, `declare ${queue} ${JSON.stringify(queueOptions)}`, (it) => it.assertQueue(queue, queueOptions)],
    [
      10,
      `bind ${queue} ${exchange} ${pattern} ${JSON.stringify(rule)}`,
      (it) => it.bindQueue(queue, exchange, pattern, rule),
    ],
    [3, `unbind ${queue} ${exchange} ${pattern}`, (it) => it.unbindQueue(queue, exchange, pattern, rule)],
    [2, `bind ${second} ${exchange} ${pattern}`, (it) => it.bindExchange(second, exchange, pattern, rule)],
    [1, `delete ${exchange} ${ifUnused}`, (it) => it.deleteExchange(exchange, { ifUnused })],
    [1, `delete ${queue} ${ifEmpty}`, (it) => it.deleteQueue(queue, { ifEmpty })],
    [1, `purge ${queue}`, (it) => it.purgeQueue(queue)],
    [2, `check ${exchange}`, (it) => it.checkExchange(exchange)],
    [20, `publish ${exchange} ${key} ${JSON.stringify(options)}`, (it) => publish(it, exchange, key, [body], options)],
    [
      10,
      `get ${queue}`,
      (it) => it.get(queue, { noAck: true }).then((got) => got && [comparable(got), got.fields.messageCount]),
    ],
  ];
  return dice.weighted(steps.map(([weight, ...step]) => [weight, step]));
}

/** A chain of queues, each of which kills a message in its own way and passes it on. */
function dyingStep(dice: Dice, stem: string): Step {
  const hops = Array.from({ length: dice.between(1, 3) }, () => ({
    way: dice.pick("rejected", "expired", "maxlen"),
    rekeys: dice.pick(true, false),
  }));
  const options = {
    expiration: dice.pick(undefined, "600000"),
    CC: dice.pick(undefined, ["copy"]),
    headers: { own: 1 },
    priority: 1,
  };
  const act = async (channel: ConfirmChannel) => {
    const names = [...hops, "end"].map((_, at) => `${stem}${at}`);
    for (const [at, name] of names.entries()) {
      const { way, rekeys } = hops.at(at) ?? {};
      const onward = way && {
        deadLetterExchange: names[at + 1],
        deadLetterRoutingKey: rekeys ? `key${at}` : undefined,
      };
      await channel.assertExchange(name, "fanout");
      await channel.assertQueue(name, {
        ...onward,
        messageTtl: way === "expired" ? 1 : undefined,
        maxLength: way === "maxlen" ? 0 : undefined,
      });
      await channel.bindQueue(name, name, "");
      if (way === "rejected") await channel.consume(name, (message) => channel.reject(message!, false));
    }
    const inbox = await collect(channel, names[hops.length], { noAck: true });
    await publish(channel, names[0], "key", ["doomed"], options);
    return comparable((await inbox.has(1))[0]);
  };
  return [JSON.stringify({ hops, options }), act];
}

async function expectAgreement(steps: Step[]) {
  const [theirs, ours] = [new Side(await open(rabbit.urls[0])), new Side(await open(millrace.amqpUrl))];
  const outcomes: unknown[] = [];
  for (const [at, step] of steps.entries()) {
    const [expected, actual] = await Promise.all([theirs.run(step), ours.run(step)]);
    expect(actual, `step ${at}: ${step[0]}`).toEqual(expected);
    outcomes.push(expected);
  }
  return JSON.stringify(outcomes);
}

test.each(SEEDS)("seed %i routes, limits and refuses as RabbitMQ does", async (seed) => {
  const dice = new Dice(seed);
  const outcomes = await expectAgreement(
    Array.from({ length: STEPS }, (_, at) => routingStep(dice, `s${seed}`, `m${at}`)),
  );
  for (const sign of ['"body"', '"code":404', '"returned":312']) expect(outcomes).toContain(sign);
});

test.each(SEEDS)("seed %i makes RabbitMQ's dead letters", async (seed) => {
  const dice = new Dice(seed);
  const outcomes = await expectAgreement(Array.from({ length: 8 }, (_, at) => dyingStep(dice, `d${seed}.${at}.`)));
  expect(outcomes.split('"doomed"')).toHaveLength(9);
});

test("RabbitMQ's Shovel moves the messages of a live queue in", async () => {
  const [theirs, ours] = [await channelOn(await open(rabbit.urls[0])), await channelOn(await open(millrace.amqpUrl))];
  const bodies = numbered(2000);
  await theirs.assertQueue("moving");
  await send(theirs, "moving", bodies.slice(0, 1000), { headers: { shop: 7 } });
  const shovel = { "src-uri": "amqp://", "src-queue": "moving", "dest-uri": millrace.amqpUrl, "dest-queue": "moving" };
  await rabbit.control("set_parameter", "shovel", "moving", JSON.stringify(shovel));
  await send(theirs, "moving", bodies.slice(1000));
  await ours.assertQueue("moving");
  const inbox = await collect(ours, "moving", { noAck: true });
  expect((await inbox.has(bodies.length))[0].properties.headers).toMatchObject({ shop: 7 });
  expect(inbox.bodies().join()).toBe(bodies.join());
});
