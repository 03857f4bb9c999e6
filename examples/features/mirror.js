// A mirror keeps its origin's sequences, and becomes an ordinary stream when it is promoted.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const connection = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const manager = await jetstreamManager(connection);
const client = jetstream(connection);

await manager.streams.add({ name: "orders", subjects: ["orders.>"] });
await manager.streams.add({ name: "orders-eu", mirror: { name: "orders", filter_subject: "orders.eu" } });
await client.publish("orders.eu", "bicycle");
await client.publish("orders.us", "kayak");
await client.publish("orders.eu", "helmet");

const reader = await client.consumers.get("orders-eu");
for await (const order of await reader.fetch({ max_messages: 2 })) console.log(`${order.seq}: ${order.string()}`);

await manager.streams.update("orders-eu", { mirror: undefined, subjects: ["europe.>"] });
const { stream, seq } = await client.publish("europe.orders", "lamp");
console.log(`${seq}: stored in ${stream}`);
await connection.close();

// Output:
// 1: bicycle
// 3: helmet
// 4: stored in orders-eu
