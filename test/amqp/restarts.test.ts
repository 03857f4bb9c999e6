import { jetstreamManager } from "@nats-io/jetstream";
import { expect, onTestFinished, test, vi } from "vitest";
import { streamNameOf } from "../../broker/model/amqp/queue.ts";
import { QueueService } from "../../broker/service/queues.ts";
import { eventually, startTestBroker, startTestCluster } from "../support/brokers.ts";
import { channelAt, collect, drain, next, numbered, open, publish, queueOn, refusal, send } from "./rig.ts";

test("exchanges, bindings, messages, priorities and sizes survive a restart", async () => {
  const broker = await startTestBroker({ amqp: {} });
  const before = await channelAt(broker.amqpUrl);
  await before.assertExchange("events", "topic");
  const queue = await queueOn(before, {
    "x-max-priority": 3,
    "x-max-length-bytes": 12,
    "x-overflow": "reject-publish",
  });
  await before.bindQueue(queue, "events", "a.#");
  for (const priority of [1, 3, 2]) await publish(before, "events", "a.b", [`pri${priority}`], { priority });
  await next(before, queue, { noAck: false });
  await broker.restart();
  const after = await channelAt(broker.amqpUrl);
  expect(await publish(after, "events", "a", ["x"])).toEqual([false]);
  expect((await next(after, queue)).fields.redelivered).toBe(true);
  expect(await publish(after, "events", "a", ["pri0"])).toEqual([true]);
  expect(await drain(after, queue)).toEqual(["pri2", "pri1", "pri0"]);
});

test("a handover under load loses and repeats nothing, and a consumer keeps what it has", async () => {
  const cluster = await startTestCluster(3, { amqp: {} });
  const [sender, holder, worker] = await Promise.all(cluster.brokers.map(({ amqpUrl }) => channelAt(amqpUrl)));
  const queue = await queueOn(sender);
  await send(sender, queue, ["held"]);
  const held = await next(holder, queue, { noAck: false });
  const nats = await cluster.connect();
  const inbox = await collect(worker, queue, { noAck: true });
  const bodies = numbered(1500);
  for (let at = 0; at < bodies.length; at += 500) {
    const confirmed = send(sender, queue, bodies.slice(at, at + 500));
    await nats.request(`$JS.API.STREAM.LEADER.STEPDOWN.${streamNameOf(queue)}`, "", { timeout: 30_000 });
    expect(await confirmed).not.toContain(false);
  }
  await inbox.has(bodies.length);
  holder.ack(held);
  await holder.close();
  expect(inbox.bodies().sort().join()).toBe(bodies.sort().join());
  const manager = await jetstreamManager(nats);
  await eventually(async () => expect((await manager.streams.info(streamNameOf(queue))).state.messages).toBe(0));
});

test("an exclusive queue stays with its owner while only the asking broker has lost sight of the owner's", async () => {
  const { brokers } = await startTestCluster(3, { amqp: {} });
  const owner = await channelAt(brokers[0].amqpUrl);
  await owner.assertQueue("mine", { exclusive: true });
  await send(owner, "mine", ["kept"]);
  const sight = vi.spyOn(QueueService.prototype, "isConnected").mockReturnValue(false);
  onTestFinished(() => sight.mockRestore());
  const stranger = await open(brokers[1].amqpUrl);
  expect((await refusal(stranger, (channel) => channel.assertQueue("mine", { exclusive: true }))).code).toBe(405);
  expect(sight).toHaveBeenCalled();
  expect(await drain(owner, "mine")).toEqual(["kept"]);
});
