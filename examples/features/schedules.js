// One message is sent in a moment, and another every second until it is cancelled.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const connection = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const manager = await jetstreamManager(connection);
const client = jetstream(connection);

await manager.streams.add({ name: "clock", subjects: ["schedule.>", "due.>"], allow_msg_schedules: true });
await client.publish("schedule.reminder", "water the plants", {
  schedule: { specification: new Date(Date.now() + 100), target: "due.reminder" },
});
await client.publish("schedule.poll", "read the sensors", {
  schedule: { specification: { every: "1s" }, target: "due.poll" },
});

const due = await client.consumers.get("clock", { filter_subjects: "due.>" });
for await (const message of await due.fetch({ max_messages: 2 })) {
  console.log(`${message.subject}: ${message.string()} (from ${message.headers.get("Nats-Scheduler")})`);
}
await client.publish("schedule.cancelled", "", { cancelSchedule: { scheduleSubject: "schedule.poll" } });
await connection.close();

// Output:
// due.reminder: water the plants (from schedule.reminder)
// due.poll: read the sensors (from schedule.poll)
