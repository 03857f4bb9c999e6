import { AckPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually, startTestBroker, startTestCluster } from "../../support/brokers.ts";

test("a broker in lame-duck mode hands its streams over while it still serves its clients", async () => {
  const cluster = await startTestCluster(3, { clients: { lameDuckGraceMs: 100_000 } });
  const manager = await jetstreamManager(await cluster.connect());
  const leader = cluster.named((await manager.streams.add({ name: "A", num_replicas: 3 })).cluster?.leader);
  const staying = await leader.connect();
  const view = await jetstreamManager(staying);

  leader.broker.lameDuck();
  await eventually(async () => expect(cluster.named((await view.streams.info("A")).cluster?.leader)).not.toBe(leader));
  expect((await jetstream(staying).publish("A")).seq).toBe(1);
  expect(await leader.monitor("/readyz")).toMatchObject({ error: "the broker is stopping" });
});

test("a client of a broker without streams uses those of the cluster", async () => {
  const cluster = await startTestCluster(3, { cluster: { secret: "shared" } });
  const routes = [cluster.brokers[0].broker.clusterAddress!];
  const edge = await startTestBroker({ streams: false, cluster: { routes, secret: "shared" } });
  const connection = await edge.connect();
  const manager = await eventually(() => jetstreamManager(connection));
  await manager.streams.add({ name: "A", num_replicas: 3 });
  await manager.consumers.add("A", { durable_name: "reader", ack_policy: AckPolicy.Explicit });

  const client = jetstream(connection);
  await client.publish("A", "hello");
  const message = (await (await client.consumers.get("A", "reader")).next())!;
  await message.ackAck();
  expect(message.string()).toBe("hello");
  expect(await manager.consumers.info("A", "reader")).toMatchObject({ ack_floor: { stream_seq: 1 } });
});

test("a mapping applies before a stream takes the message", async () => {
  const broker = await startTestBroker({
    mappings: [{ source: "old", destinations: [{ subject: "A", weight: 100 }] }],
  });
  const connection = await broker.connect();
  const manager = await jetstreamManager(connection);
  await manager.streams.add({ name: "A" });
  const { seq } = await jetstream(connection).publish("old");
  expect((await manager.streams.getMessage("A", { seq }))?.subject).toBe("A");
});
