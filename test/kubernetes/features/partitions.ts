import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import type { Namespace } from "../support/namespace.ts";

const PARTITIONS = ["clicks-0", "clicks-1", "clicks-2", "clicks-3"];
const USERS = Array.from({ length: 40 }, (_, number) => `user${number}`);
const PAGES = ["home", "search", "basket"];

export function testPartitions(namespace: Namespace): void {
  const statusOf = async (object: string) => (await namespace.get(object)).status;

  test("a Consumer covers every partition, and each key keeps its order", async () => {
    await namespace.kubectl("apply", "-f", "examples/partitions.yaml");
    await namespace.waitReady("stream/clicks", "consumer/sessions");
    const client = jetstream(await namespace.connect());
    for (const page of PAGES) await Promise.all(USERS.map((user) => client.publish(`clicks.${user}.${page}`)));

    const total = USERS.length * PAGES.length;
    await expect.poll(() => statusOf("consumer/sessions")).toMatchObject({ pending: total });
    await expect.poll(() => statusOf("stream/clicks")).toMatchObject({ inSync: "3/3", messages: total, consumers: 1 });
    const { partitions } = await statusOf("stream/clicks");
    expect(partitions.map(({ stream }) => stream)).toEqual(PARTITIONS);
    expect(new Set(partitions.map(({ leader }) => leader)).size).toBeGreaterThan(1);

    const visits = new Map(USERS.map((user) => [user, [] as string[]]));
    for (const { stream, messages } of partitions) {
      expect(messages).toBeGreaterThan(0);
      const sessions = await client.consumers.get(stream, "sessions");
      for (let left = messages; left > 0; left--) {
        const message = (await sessions.next())!;
        const [, user, page] = message.subject.split(".");
        visits.get(user)!.push(page);
        await message.ackAck();
      }
    }
    expect([...visits.values()]).toEqual(USERS.map(() => PAGES));
    await expect.poll(() => statusOf("consumer/sessions")).toMatchObject({ pending: 0, unacked: 0 });
  });

  test("a consumer that one partition has lost is put back there alone, and Delete takes every partition", async () => {
    const manager = await jetstreamManager(await namespace.connect());
    await manager.consumers.delete("clicks-2", "sessions");
    await expect.poll(() => manager.consumers.info("clicks-2", "sessions")).toMatchObject({ name: "sessions" });
    const pending = await Promise.all(
      PARTITIONS.map(async (name) => (await manager.consumers.info(name, "sessions")).num_pending),
    );
    expect(pending).toEqual([0, 0, (await manager.streams.info("clicks-2")).state.messages, 0]);

    await namespace.kubectl("patch", "stream/clicks", "--type=merge", "-p", '{"spec":{"deletionPolicy":"Delete"}}');
    await namespace.waitReady("stream/clicks");
    await namespace.kubectl("delete", "-f", "examples/partitions.yaml");
    expect((await manager.streams.names().next()).filter((name) => name.startsWith("clicks"))).toEqual([]);
  });
}
