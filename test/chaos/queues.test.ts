import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { streamNameOf } from "../../broker/model/amqp/queue.ts";
import { eventually } from "../support/brokers.ts";
import { Servers } from "../support/processes.ts";
import { builtProgram } from "../support/program.ts";
import { channelAt, collect, next, numbered, queueOn, send } from "../amqp/rig.ts";

const program = builtProgram();

async function threeProcesses() {
  const servers = await Servers.start([program.millrace, "serve"], 3, { amqp: true, monitored: true });
  onTestFinished(() => servers.remove());
  const { all } = servers;
  const ready = () =>
    eventually(async () => {
      for (const server of all) expect((await server.monitor("/healthz")).status).toBe(200);
    });
  await ready();
  return {
    all,
    urls: all.map(({ amqpUrl }) => amqpUrl),
    async leaderOf(queue: string) {
      await ready();
      const nats = await connect({ servers: all[0].url });
      const manager = await jetstreamManager(nats, { checkAPI: false });
      const { cluster } = await eventually(() => manager.streams.info(streamNameOf(queue))).finally(() => nats.close());
      expect(cluster?.replicas).toHaveLength(2);
      return all.indexOf(servers.named(cluster?.leader));
    },
    async restartAll() {
      await servers.killAll();
      await servers.startAll();
      await ready();
    },
  };
}

test.each(["leader", "follower"])(
  "what a client of a killed %s had returns, and its exclusive queue goes",
  async (role) => {
    const servers = await threeProcesses();
    const queue = await queueOn(await channelAt(servers.urls[0]));
    const leader = await servers.leaderOf(queue);
    const victim = role === "leader" ? leader : (leader + 1) % 3;
    const [doomed, survivor] = [await channelAt(servers.urls[victim]), await channelAt(servers.urls[(victim + 1) % 3])];
    await doomed.assertQueue("mine", { exclusive: true });
    await send(doomed, queue, numbered(4));
    const kept = await next(survivor, queue, { noAck: false });
    await (await collect(doomed, queue)).has(3);
    const inbox = await collect(survivor, queue);
    await servers.all[victim].child.kill();
    expect((await inbox.has(3)).map(({ fields }) => fields.redelivered)).toEqual([true, true, true]);
    survivor.ack(kept);
    await send(survivor, queue, ["last"]);
    await inbox.has(4);
    expect(inbox.bodies()).toEqual(["m1", "m2", "m3", "last"]);
    await survivor.assertQueue("mine", { exclusive: true });
  },
);

test("through kills of the leader, every publish is answered and every confirmed one arrives", async () => {
  const servers = await threeProcesses();
  const queue = await queueOn(await channelAt(servers.urls[0]));
  const confirmed: string[] = [];
  for (let round = 0; round < 3; round++) {
    const leader = await servers.leaderOf(queue);
    const channel = await channelAt(servers.urls[(leader + 1) % 3]);
    const wanted = confirmed.length + 2000;
    let killed: Promise<unknown> | undefined;
    const write = async (writer: number) => {
      for (let batch = 0; confirmed.length < wanted; batch++) {
        const bodies = numbered(20, `${round}.${writer}.${batch}.`);
        const answers = await send(channel, queue, bodies);
        confirmed.push(...bodies.filter((_, at) => answers[at]));
        if (confirmed.length > wanted - 1000) killed ??= servers.all[leader].child.kill();
      }
    };
    await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map(write));
    await killed;
    await servers.all[leader].start();
  }
  const inbox = await collect(await channelAt(servers.urls[0]), queue, { noAck: true });
  await eventually(() => {
    const arrived = new Set(inbox.bodies());
    expect([confirmed.filter((body) => !arrived.has(body)).length, arrived.size]).toEqual([0, inbox.messages.length]);
  });
});

test("dead letters of two queues arrive once each, though all brokers are killed on their way", async () => {
  const perQueue = Number(process.env.DEAD_LETTERS ?? 10_000);
  const servers = await threeProcesses();
  const channel = await channelAt(servers.urls[0]);
  const dead = await queueOn(channel);
  const origins = await Promise.all(
    [0, 1].map(() => queueOn(channel, { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead })),
  );
  // Only the head expires, so nothing moves before this has been taken.
  for (const queue of origins) await send(channel, queue, ["plug"]);
  for (const queue of origins) {
    for (let at = 0; at < perQueue; at += 1000) {
      expect(
        await send(channel, queue, numbered(1000, `${queue}.${at}.`), { expiration: String(1 + ((at * 7919) % 47)) }),
      ).not.toContain(false);
    }
  }
  await Promise.all(origins.map((queue) => channel.get(queue, { noAck: true })));
  await eventually(async () => expect((await channel.checkQueue(dead)).messageCount).toBeGreaterThan(0));
  await servers.restartAll();
  const after = await channelAt(servers.urls[1]);
  const inbox = await collect(after, dead, { noAck: true });
  // In steps, so that only a stall runs out of time.
  for (let count = 1000; count <= 2 * perQueue; count += 1000) await inbox.has(count);
  await send(after, dead, ["end"]);
  await eventually(() => expect(String(inbox.messages.at(-1)!.content)).toBe("end"));
  const letters = inbox.messages.slice(0, -1);
  expect([letters.length, new Set(letters.map(({ content }) => String(content))).size]).toEqual([
    2 * perQueue,
    2 * perQueue,
  ]);
  expect(new Set(letters.map(({ properties }) => properties.headers!["x-first-death-reason"]))).toEqual(
    new Set(["expired"]),
  );
}, 300_000);
