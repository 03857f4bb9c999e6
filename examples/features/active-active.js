// Two regions take publishes and source from each other. Each ends up with every message once.
// Their brokers are at NATS_URL and REMOTE_URL, and run with `--remotes 127.0.0.1`.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const urls = { west: process.env.NATS_URL ?? "127.0.0.1:4222", east: process.env.REMOTE_URL ?? "127.0.0.1:4223" };
const west = await join("east", urls.west);
const east = await join("west", urls.east);

await west.client.publish("visits.west", "Ann");
await show(west, east);
await east.client.publish("visits.east", "Bob");
await show(west, east);
await west.client.publish("visits.west", "Cyd");
await show(west, east);
await Promise.all([west.connection.close(), east.connection.close()]);

async function join(other, url) {
  const connection = await connect({ servers: url });
  const manager = await jetstreamManager(connection);
  await manager.streams.add({
    name: "visits",
    subjects: ["visits.>"],
    sources: [{ name: "visits", domain: other }],
    metadata: { [`millrace.remote.${other}.url`]: urls[other] },
  });
  await manager.consumers.add("visits", { durable_name: "reader", ack_policy: "none" });
  const client = jetstream(connection);
  return { connection, client, reader: await client.consumers.get("visits", "reader") };
}

async function show(...regions) {
  const visits = await Promise.all(regions.map(({ reader }) => reader.next()));
  console.log(`west has ${visits[0].string()}, east has ${visits[1].string()}`);
}

// Output:
// west has Ann, east has Ann
// west has Bob, east has Bob
// west has Cyd, east has Cyd
