// One stream gathers the messages of two others, under subjects that say where each came from.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const connection = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const manager = await jetstreamManager(connection);
const client = jetstream(connection);

const shops = ["north", "south"];
for (const name of shops) await manager.streams.add({ name, subjects: [`${name}.*`] });
await manager.streams.add({
  name: "sales",
  sources: shops.map((name) => ({ name, subject_transforms: [{ src: `${name}.sold`, dest: `sales.${name}` }] })),
});

const reader = await client.consumers.get("sales");
for (const shop of shops) {
  await client.publish(`${shop}.opened`);
  await client.publish(`${shop}.sold`, "bread");
  const sale = await reader.next();
  const [origin, sequence] = sale.headers.get("Nats-Stream-Source").split(" ");
  console.log(`${sale.subject}: ${sale.string()} (message ${sequence} of ${origin})`);
}
await connection.close();

// Output:
// sales.north: bread (message 2 of north)
// sales.south: bread (message 2 of south)
