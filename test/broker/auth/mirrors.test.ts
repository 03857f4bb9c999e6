import { jetstreamManager, RetentionPolicy } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { restore, takeSnapshot } from "../../durability/snapshot-client.ts";
import { startConfigured } from "./configured.ts";

const USERS = `authorization { users: [
  { user: root, password: p }
  { user: ann, password: p, permissions { subscribe: ["_INBOX.>", "ann.>"], publish: [
    "$JS.API.INFO", "$JS.API.STREAM.*.MINE", "$JS.SNAPSHOT.>", "ann.>", "$JS.home.API.>",
    "$JS.API.CONSUMER.CREATE.OPEN.>", "$JS.API.CONSUMER.CREATE.QUEUE.>", "$JS.API.CONSUMER.CREATE.SHARED.*.shared.ann"
  ] } }
] }`;

test("a user copies only what a consumer of its own could read", async () => {
  const broker = await startConfigured(USERS, { streams: { domain: "home" } });
  const [rootLine, annLine] = await Promise.all(["root", "ann"].map((user) => broker.connect({ user, pass: "p" })));
  const [root, ann] = [await jetstreamManager(rootLine), await jetstreamManager(annLine)];
  for (const name of ["OPEN", "SHARED", "SECRET"]) await root.streams.add({ name });
  await root.streams.add({ name: "QUEUE", retention: RetentionPolicy.Workqueue });
  await expect(ann.streams.add({ name: "MINE", mirror: { name: "SECRET" } })).rejects.toThrow("copying SECRET needs");
  await ann.streams.add({
    name: "MINE",
    sources: [{ name: "OPEN" }, { name: "SHARED", filter_subject: "shared.ann" }],
  });

  const refused: [source: object, lacking: string][] = [
    [{ name: "SECRET" }, "$JS.API.CONSUMER.CREATE.SECRET"],
    [{ name: "SHARED" }, "$JS.API.CONSUMER.CREATE.SHARED"],
    [{ name: "SHARED", filter_subject: "shared.*" }, "shared.*"],
    [{ name: "OPEN", external: { api: "OTHER.API" } }, "OTHER.API.CONSUMER.CREATE.OPEN"],
    [{ name: "OPEN", consumer: { name: "C", deliver_subject: "ann.c" } }, "$JS.API.CONSUMER.RESET.OPEN.C"],
    [{ name: "OPEN", subject_transforms: [{ src: "OPEN", dest: "closed" }] }, "publish to closed"],
    [{ name: "SECRET", external: { api: "$JS.home.API" } }, "home is this cluster's domain"],
    [{ name: "QUEUE" }, "$JS.ACK.QUEUE"],
    [
      { name: "OPEN", external: { api: "ann.api" }, consumer: { name: "C", deliver_subject: "bob.c" } },
      "subscribe to bob.c",
    ],
  ];
  for (const [source, lacking] of refused)
    await expect(ann.streams.update("MINE", { sources: [{ name: "", ...source }] })).rejects.toThrow(lacking);

  await root.streams.update("MINE", { sources: [{ name: "SECRET" }] });
  expect((await ann.streams.update("MINE", { max_msgs: 5 })).config.max_msgs).toBe(5);
  const snapshot = await takeSnapshot(rootLine, "MINE");
  await root.streams.delete("MINE");
  expect((await restore(annLine, snapshot)).error.description).toContain("copying SECRET needs");
});
