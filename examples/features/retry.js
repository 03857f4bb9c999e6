// A worker only says that it failed. The consumer knows how long to wait before each retry.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const connection = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const manager = await jetstreamManager(connection);
const client = jetstream(connection);

await manager.streams.add({ name: "webhooks", subjects: ["webhooks"] });
await manager.consumers.add("webhooks", {
  durable_name: "caller",
  ack_policy: "explicit",
  metadata: { "millrace.nak_backoff": "100ms,400ms" },
});
await client.publish("webhooks", "order 17 was paid");

const caller = await client.consumers.get("webhooks", "caller");
let message = await caller.next();
for (const stepMs of [100, 400]) {
  const failedAtMs = Date.now();
  message.nak();
  message = await caller.next();
  const waited = Date.now() - failedAtMs >= stepMs - 2 ? "at least" : "less than";
  console.log(`attempt ${message.info.deliveryCount} came after ${waited} ${stepMs} ms`);
}
await message.ackAck();
await connection.close();

// Output:
// attempt 2 came after at least 100 ms
// attempt 3 came after at least 400 ms
