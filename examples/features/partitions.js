// Three partitions share the subjects of one stream. Each customer's orders stay in one of them, in order.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const connection = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const manager = await jetstreamManager(connection);
const client = jetstream(connection);

const { config } = await manager.streams.add({
  name: "orders",
  subjects: ["orders.*.*"],
  metadata: { "millrace.partitions": "3", "millrace.partition_by": "token:2" },
});
await manager.consumers.add("orders", { durable_name: "billing", ack_policy: "explicit" });
for (const step of ["placed", "paid"]) {
  for (const customer of ["c1", "c3", "c7"]) await client.publish(`orders.${customer}.${step}`);
}
console.log(`${(await manager.consumers.info("orders", "billing")).num_pending} orders wait`);

// A service would consume all partitions at once. This takes them in turn, so that the output is always the same.
for (let index = 0; index < Number(config.metadata["millrace.partitions"]); index++) {
  const billing = await client.consumers.get(`orders-${index}`, "billing");
  for await (const order of await billing.fetch({ max_messages: 2 })) {
    console.log(`${order.info.stream}: ${order.subject}`);
    await order.ackAck();
  }
}
await connection.close();

// Output:
// 6 orders wait
// orders-0: orders.c7.placed
// orders-0: orders.c7.paid
// orders-1: orders.c3.placed
// orders-1: orders.c3.paid
// orders-2: orders.c1.placed
// orders-2: orders.c1.paid
