// A delayed message comes when it is due, and the one behind it does not wait.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect, headers } from "@nats-io/transport-node";

const connection = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const manager = await jetstreamManager(connection);
const client = jetstream(connection);

await manager.streams.add({ name: "reminders", subjects: ["reminders"] });
await manager.consumers.add("reminders", { durable_name: "mailer", ack_policy: "explicit" });
const delayed = headers();
delayed.set("Millrace-Delay", "1s");
await client.publish("reminders", "published first, for a second later", { headers: delayed });
await client.publish("reminders", "published second, for now");

const mailer = await client.consumers.get("reminders", "mailer");
for await (const message of await mailer.fetch({ max_messages: 2 })) {
  console.log(message.string());
  await message.ackAck();
}
await connection.close();

// Output:
// published second, for now
// published first, for a second later
