// A job that a worker gives up on ends in another stream, with the reason.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const connection = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const manager = await jetstreamManager(connection);
const client = jetstream(connection);

await manager.streams.add({ name: "dead", subjects: ["dead.>"] });
await manager.streams.add({
  name: "jobs",
  subjects: ["jobs.>"],
  retention: "workqueue",
  metadata: { "millrace.dead_letter.subject": "dead.jobs" },
});
await manager.consumers.add("jobs", { durable_name: "workers", ack_policy: "explicit", max_deliver: 2 });
await client.publish("jobs.resize", "not an image");
await client.publish("jobs.mail", "nobody@example.com");

const workers = await client.consumers.get("jobs", "workers");
(await workers.next()).term();
(await workers.next()).nak();
(await workers.next()).nak();

const dead = await client.consumers.get("dead");
for await (const letter of await dead.fetch({ max_messages: 2 })) {
  const [subject, reason] = ["Subject", "Reason"].map((name) => letter.headers.get(`Millrace-Dead-${name}`));
  console.log(`${subject}: ${letter.string()} (${reason})`);
}
await connection.close();

// Output:
// jobs.resize: not an image (rejected)
// jobs.mail: nobody@example.com (delivery_limit)
