import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "amqplib";
import { expect, onTestFinished, test } from "vitest";
import { Numbered } from "../../../durability/support.ts";
import { eventually, startTestBroker, startTestCluster, type TestBroker } from "../../../support/brokers.ts";
import { metricsOf } from "../../../support/metrics.ts";

const STREAM = '{account="$G",stream="S",storage="file"}';
const CONSUMER = '{account="$G",stream="S",consumer="C"}';

const expectSamples = (broker: TestBroker, samples: object) =>
  eventually(async () => expect(await metricsOf(broker)).toMatchObject(samples));

test("the metrics follow a stream and its consumer, and forget them once they are deleted", async () => {
  const broker = await startTestBroker({ streams: { maxStorageBytes: 50_000 } });
  const nc = await broker.connect();
  const manager = await jetstreamManager(nc);
  await manager.streams.add({ name: "S", max_bytes: 20_000 });
  await manager.consumers.add("S", { durable_name: "C", ack_policy: "explicit", max_deliver: 2 });
  for (let count = 0; count < 5; count++) await jetstream(nc).publish("S", "four");
  const consumer = await jetstream(nc).consumers.get("S", "C");
  await (await consumer.next())!.ackAck();
  for (let count = 0; count < 2; count++) (await consumer.next())!.nak();
  await consumer.next();
  await manager.consumers.pause("S", "C", new Date(Date.now() + 3_600_000));

  await expectSamples(broker, {
    connections: 1,
    [`stream_messages${STREAM}`]: 5,
    [`stream_stored_messages_total${STREAM}`]: 5,
    [`stream_stored_bytes_total${STREAM}`]: 20,
    [`stream_delivered_messages_total${STREAM}`]: 4,
    [`stream_delivered_bytes_total${STREAM}`]: 16,
    [`stream_redeliveries_total${STREAM}`]: 1,
    [`consumer_pending_messages${CONSUMER}`]: 2,
    [`consumer_unacked_messages${CONSUMER}`]: 1,
    [`consumer_lag_messages${CONSUMER}`]: 3,
    [`consumer_ack_floor_sequence${CONSUMER}`]: 2,
    [`consumer_delivered_messages_total${CONSUMER}`]: 4,
    [`consumer_redeliveries_total${CONSUMER}`]: 1,
    [`consumer_acked_messages_total${CONSUMER}`]: 1,
    [`consumer_exhausted_messages_total${CONSUMER}`]: 1,
    [`consumer_paused${CONSUMER}`]: 1,
    'store_used_bytes{storage="file"}': (await manager.streams.info("S")).state.bytes,
    'store_reserved_bytes{storage="file"}': 20_000,
    'store_limit_bytes{storage="file"}': 50_000,
    disk_full: 0,
  });
  const metrics = await metricsOf(broker);
  expect(metrics.disk_used_bytes + metrics.disk_free_bytes).toBeGreaterThan(0);
  for (const histogram of ["sync_duration_seconds_%", 'commit_duration_seconds_%{storage="file"}']) {
    expect(metrics[histogram.replace("%", "count")]).toBeGreaterThanOrEqual(5);
    expect(metrics[histogram.replace("%", "sum")]).toBeGreaterThan(0);
  }
  await manager.streams.delete("S");
  await eventually(async () => expect(Object.keys(await metricsOf(broker)).join()).not.toContain('stream="S"'));
});

test("what a restart replays is not counted as stored again", async () => {
  const broker = await startTestBroker();
  const stream = await Numbered.create(await broker.connect(), {}, 3);
  await broker.restart();
  await stream.info();
  await stream.publish(1);
  await expectSamples(broker, { [`stream_messages${STREAM}`]: 4, [`stream_stored_messages_total${STREAM}`]: 1 });
});

test("ephemeral consumers and queues that go with their clients are summed without their names", async () => {
  const broker = await startTestBroker({ amqp: {} });
  const nc = await broker.connect();
  await Numbered.create(nc, {}, 3);
  const manager = await jetstreamManager(nc);
  for (let count = 0; count < 2; count++) await manager.consumers.add("S", { ack_policy: "explicit" });
  const amqp = await connect(broker.amqpUrl);
  onTestFinished(() => amqp.close());
  const channel = await amqp.createChannel();
  await channel.assertQueue("jobs");
  await channel.assertQueue("");
  await channel.assertQueue("mine", { exclusive: true });
  await channel.assertQueue("passing", { autoDelete: true });

  const metrics = await metricsOf(broker);
  expect(Object.entries(metrics).filter(([series]) => series.startsWith("consumer_pending"))).toEqual([
    ['consumer_pending_messages{account="$G",stream="S"}', 6],
    ['consumer_pending_messages{account="$G",stream="AMQP_jobs",consumer="queue"}', 0],
    ["consumer_pending_messages", 0],
  ]);
  expect(Object.keys(metrics).join()).not.toMatch(/gen-|mine|passing/);
});

test("a leader reports how far a follower is behind, and a lone survivor that it has no leader", async () => {
  const cluster = await startTestCluster(3);
  const stream = await Numbered.create(await cluster.brokers[0].connect(), { num_replicas: 3 }, 1);
  await stream.holders(3);
  await stream.leadFrom("b0");
  const [leader, second, third] = cluster.brokers;
  const follower = '{account="$G",stream="S",follower="b2"}';
  await expectSamples(leader, { [`replica_behind${follower}`]: 0, [`replica_lag_entries${follower}`]: 0 });
  await third.stop();
  await stream.publish(1);
  await expectSamples(leader, { [`replica_behind${follower}`]: 1, [`replica_lag_entries${follower}`]: 1 });
  await expectSamples(leader, { [`stream_leaderless${STREAM}`]: 0 });
  await second.stop();
  await expectSamples(leader, { [`stream_leaderless${STREAM}`]: 1, cluster_brokers_online: 1 });
});

test("every scrape after a stall shows it", async () => {
  const broker = await startTestBroker({ streams: false });
  const before = await metricsOf(broker);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
  await eventually(async () => {
    const { event_loop_delay_seconds_sum: sum } = await metricsOf(broker);
    expect(sum - before.event_loop_delay_seconds_sum).toBeGreaterThan(0.35);
  });
  expect((await metricsOf(broker)).event_loop_delay_max_seconds).toBeGreaterThan(0.35);
});
