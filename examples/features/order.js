// Each account has one event in flight. While the first is stuck, the second goes on.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const connection = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const manager = await jetstreamManager(connection);
const client = jetstream(connection);

await manager.streams.add({ name: "accounts", subjects: ["accounts.>"] });
await manager.consumers.add("accounts", {
  durable_name: "ledger",
  ack_policy: "explicit",
  metadata: { "millrace.order_by": "token:2" },
});
for (const event of ["1.opened", "1.charged", "2.opened", "2.charged"]) await client.publish(`accounts.${event}`);

const ledger = await client.consumers.get("accounts", "ledger");
async function take() {
  const message = await ledger.next();
  console.log(message.subject);
  return message;
}
const stuck = await take();
await (await take()).ackAck();
await (await take()).ackAck();
await stuck.ackAck();
await (await take()).ackAck();
await connection.close();

// Output:
// accounts.1.opened
// accounts.2.opened
// accounts.2.charged
// accounts.1.charged
