import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { startConfigured } from "./configured.ts";

const DENIED = [
  "$JS.API.STREAM.MSG.GET.S",
  "$JS.API.DIRECT.GET.S",
  "$JS.API.CONSUMER.MSG.NEXT.S.*",
  "$JS.API.CONSUMER.CREATE.S.>",
  "$JS.API.STREAM.PURGE.S-1",
  "$JS.API.STREAM.INFO.T",
];
const USERS = `authorization { users: [
  { user: root, password: p }
  { user: ann, password: p, permissions { publish { deny: ${JSON.stringify(DENIED)} } } }
] }`;

test("what is denied for a partitioned stream is denied for its partitions, and the other way round", async () => {
  const broker = await startConfigured(USERS, { streams: {} });
  const [root, ann] = await Promise.all(["root", "ann"].map((user) => broker.connect({ user, pass: "p" })));
  const [all, some] = await Promise.all([jetstreamManager(root), jetstreamManager(ann)]);
  await all.streams.add({ name: "S", allow_direct: true, metadata: { "millrace.partitions": "2" } });
  await all.streams.add({ name: "T-0" });
  await all.consumers.add("S", { durable_name: "C" });
  await jetstream(root).publish("S");

  await expect(some.streams.getMessage("S-0", { seq: 1 })).rejects.toThrow("$JS.API.STREAM.MSG.GET.S is denied");
  await expect(some.streams.purge("S")).rejects.toThrow("$JS.API.STREAM.PURGE.S-1 is denied");
  for (const subject of ["DIRECT.GET.S-0", "CONSUMER.MSG.NEXT.S-0.C"])
    expect((await ann.request(`$JS.API.${subject}`, '{"seq":1}')).headers?.code).toBe(403);
  expect((await some.streams.info("S")).state.messages).toBe(1);
  expect((await some.streams.info("T-0")).config.name).toBe("T-0");
});
