import { AckPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually, startTestCluster, type TestBroker } from "../../../support/brokers.ts";

async function accountOn(broker: TestBroker, query: string): Promise<any> {
  return (await broker.monitor(`/jsz?acc=$G&${query}`)).account_details[0];
}

test("/jsz gives the same backlog on a leader, a follower and a broker without a replica", async () => {
  const cluster = await startTestCluster(3);
  const connection = await cluster.connect();
  const manager = await jetstreamManager(connection);
  await manager.streams.add({ name: "JOBS", num_replicas: 2 });
  await manager.consumers.add("JOBS", { durable_name: "worker", ack_policy: AckPolicy.Explicit });
  const client = jetstream(connection);
  for (let job = 0; job < 5; job++) await client.publish("JOBS");
  const worker = await client.consumers.get("JOBS", "worker");
  await (await worker.next())!.ackAck();
  await worker.next();

  for (const broker of cluster.brokers) {
    expect((await accountOn(broker, "consumers=true&config=true")).stream_detail).toMatchObject([
      {
        name: "JOBS",
        state: { messages: 5 },
        consumer_detail: [{ name: "worker", num_pending: 3, num_ack_pending: 1, config: { ack_policy: "explicit" } }],
      },
    ]);
  }
  await eventually(async () => {
    const pages = await Promise.all(cluster.brokers.map((broker) => broker.monitor("/jsz")));
    expect(pages.map((page) => page.messages).sort((left, right) => left - right)).toEqual([0, 5, 5]);
    expect(pages.map((page) => page.meta_cluster)).toMatchObject(
      pages.map(() => ({ leader: cluster.named(pages[0].meta_cluster.leader).name, cluster_size: 3 })),
    );
  });
});

test("/jsz names a stream whose only broker is down, and still shows the others", async () => {
  const cluster = await startTestCluster(3);
  const manager = await jetstreamManager(await cluster.connect());
  const holder = cluster.named((await manager.streams.add({ name: "LONE" })).cluster?.leader);
  await manager.streams.add({ name: "SAFE", num_replicas: 3 });
  await holder.stop();
  const survivor = cluster.brokers.find((broker) => broker.running)!;
  await eventually(async () => {
    expect(await accountOn(survivor, "streams=true")).toMatchObject({
      stream_detail: [{ name: "SAFE" }],
      unavailable_streams: [{ name: "LONE" }],
    });
  });
});
