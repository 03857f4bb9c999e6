import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { restore, takeSnapshot } from "../../durability/snapshot-client.ts";
import { eventually } from "../../support/brokers.ts";
import { startConfigured } from "./configured.ts";

const USERS = `authorization { users: [
  { user: root, password: p }
  { user: ann, password: p, permissions { publish: ["$JS.>", "open.>"], subscribe: ["_INBOX.>", "open.>"] } }
] }`;
const to = (subject: string) => ({ metadata: { "millrace.dead_letter.subject": subject } });
const durable = { durable_name: "C", ack_policy: "explicit" } as const;

async function logInBoth() {
  const broker = await startConfigured(USERS, { streams: {} });
  const logIn = async (user: string) => {
    const nc = await broker.connect({ user, pass: "p" });
    return { nc, js: jetstream(nc), ...(await jetstreamManager(nc)) };
  };
  return Promise.all([logIn("root"), logIn("ann")]);
}

test("a dead-letter subject needs the permission to publish there, unless it stays as it is", async () => {
  const [root, ann] = await logInBoth();
  const stream = { name: "S", subjects: ["open.s"] };
  await expect(ann.streams.add({ ...stream, ...to("closed") })).rejects.toThrow("sends to closed needs the permission");
  await ann.streams.add({ ...stream, ...to("open.dead") });
  await expect(ann.streams.update("S", to("closed"))).rejects.toThrow("sends to closed needs the permission");
  await expect(ann.consumers.add("S", { ...durable, ...to("closed") })).rejects.toThrow("sends to closed needs");
  await ann.consumers.add("S", { ...durable, ...to("open.dead") });

  await root.streams.update("S", to("closed"));
  expect((await ann.streams.update("S", { max_msgs: 5 })).config.max_msgs).toBe(5);
});

test("a redrive stores only under subjects that the user may publish to", async () => {
  const [root, ann] = await logInBoth();
  await root.streams.add({ name: "DEAD", subjects: ["open.dead"] });
  await root.streams.add({ name: "CLOSED", subjects: ["closed"] });
  await root.streams.add({ name: "MIXED", subjects: ["open.mixed", "shut"], max_msgs: 1, ...to("open.dead") });
  for (const subject of ["open.mixed", "shut", "shut"]) await root.js.publish(subject);
  await eventually(async () => expect((await root.streams.info("DEAD")).state.messages).toBe(2));
  const redrive = async (stream: string) =>
    (await ann.nc.request("$JS.API.STREAM.REDRIVE.DEAD", JSON.stringify({ stream, seqs: [1, 2] }))).json();

  expect(await redrive("CLOSED")).toMatchObject({ error: { code: 403 } });
  expect(await redrive("MIXED")).toMatchObject({ redriven: 1, skipped: [2] });
});

test.for([
  ["a consumer's dead-letter subject", to("closed"), {}, "sends to closed"],
  ["a consumer's deliver subject", { deliver_subject: "closed" }, {}, "deliver subject closed"],
  ["waiting letters", {}, { max_msgs: 1, ...to("closed") }, "waiting dead letters"],
] as const)("a snapshot does not smuggle in %s", async ([, consumer, stream, refusal]) => {
  const [root, ann] = await logInBoth();
  await root.streams.add({ name: "S", subjects: ["open.s"], ...stream });
  await root.consumers.add("S", { ...durable, ...consumer });
  await Promise.all([root.js.publish("open.s"), root.js.publish("open.s")]);
  const snapshot = { ...(await takeSnapshot(root.nc, "S")), config: { name: "COPY", subjects: ["open.copy"] } };

  expect((await restore(ann.nc, snapshot)).error.description).toContain(refusal);
  expect((await restore(root.nc, snapshot)).state).toMatchObject({ last_seq: 2, consumer_count: 1 });
});
