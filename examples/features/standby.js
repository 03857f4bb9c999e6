// A standby mirrors a stream of another cluster, with its consumers, and takes over where they were.
// The standby's broker is at NATS_URL, and runs with `--remotes 127.0.0.1`. The origin may be nats-server.
import { setTimeout as delay } from "node:timers/promises";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const originUrl = process.env.REMOTE_URL ?? "127.0.0.1:4223";
const origin = await connect({ servers: originUrl });
const standby = await connect({ servers: process.env.NATS_URL ?? "127.0.0.1:4222" });
const [there, here] = [await jetstreamManager(origin), await jetstreamManager(standby)];

await there.streams.add({ name: "invoices", subjects: ["invoices.>"] });
await there.consumers.add("invoices", { durable_name: "accounting", ack_policy: "explicit" });
for (const item of ["bicycle", "kayak", "helmet"]) await jetstream(origin).publish("invoices.new", item);
await workOn(origin, "origin");

await here.streams.add({
  name: "invoices",
  mirror: { name: "invoices", domain: "east" },
  metadata: { "millrace.remote.east.url": originUrl, "millrace.remote.east.consumers": "all" },
});
while (!(await hasCaughtUp())) await delay(50);

await here.streams.update("invoices", { mirror: undefined, subjects: ["invoices.>"] });
await jetstream(standby).publish("invoices.new", "lamp");
for (let count = 0; count < 3; count++) await workOn(standby, "standby");
await Promise.all([origin.close(), standby.close()]);

async function workOn(connection, where) {
  const invoice = await (await jetstream(connection).consumers.get("invoices", "accounting")).next();
  console.log(`${invoice.seq}: ${invoice.string()}, at the ${where}`);
  await invoice.ackAck();
}

async function hasCaughtUp() {
  const [accounting] = await here.consumers.list("invoices").next();
  return accounting?.ack_floor.stream_seq === 1 && accounting.num_pending === 2;
}

// Output:
// 1: bicycle, at the origin
// 2: kayak, at the standby
// 3: helmet, at the standby
// 4: lamp, at the standby
