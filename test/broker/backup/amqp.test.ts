import { expect, test } from "vitest";
import { Brokers } from "../../../broker/backup/brokers.ts";
import { createBackup } from "../../../broker/backup/create.ts";
import { DirectoryStore } from "../../../broker/backup/directory-store.ts";
import { retrying } from "../../../broker/backup/failures.ts";
import { MANIFEST_FILE } from "../../../broker/backup/manifest.ts";
import { restoreBackup } from "../../../broker/backup/restore.ts";
import { DEFAULT_ACCOUNT } from "../../../broker/model/account.ts";
import { BACKUP_PATHS } from "../../../broker/model/backup-contract.ts";
import { bindingSetOf } from "../../../crds/amqp-fields.ts";
import { channelAt, collect, drain, next, numbered, publish, send } from "../../amqp/rig.ts";
import { ADMIN_TOKEN, eventually, startTestBroker } from "../../support/brokers.ts";
import { scratchDirectory } from "../../support/scratch.ts";

async function site(store: DirectoryStore) {
  const broker = await startTestBroker({ amqp: {} });
  const brokers = new Brokers({ urls: [new URL(broker.adminUrl)], token: ADMIN_TOKEN });
  return {
    around: { brokers, store, retry: retrying(5, () => {}), note: () => {} },
    channel: await channelAt(broker.amqpUrl),
    manager: broker.broker.streams!.account(DEFAULT_ACCOUNT).manager,
  };
}

async function backUp({ around }: Awaited<ReturnType<typeof site>>) {
  const { name } = await createBackup(around, { keep: 7, succeeds: [] });
  return JSON.parse(String(await around.store.read(name, MANIFEST_FILE)));
}

test("a queue comes back with its messages, its exchange and its bindings", async () => {
  const store = new DirectoryStore(await scratchDirectory());
  const [old, fresh] = [await site(store), await site(store)];
  await old.channel.assertExchange("front", "fanout");
  await old.channel.assertExchange("größe", "topic", { internal: true });
  await old.channel.assertQueue("orders", { maxLength: 9 });
  await old.channel.assertQueue("own", { exclusive: true });
  await old.channel.bindExchange("größe", "front", "");
  await old.channel.bindQueue("own", "front", "");
  // More than one request holds.
  for (const key of numbered(70)) await old.channel.bindQueue("orders", "größe", key);
  const [listed] = bindingSetOf("queue", "orders", [{ source: "amq.direct" }]).bindings;
  await old.manager.bind({ ...listed, managed: true });
  await publish(old.channel, "front", "m0", ["acked", "out", "ready"]);
  await old.channel.get("orders", { noAck: true });
  await old.channel.get("orders");

  expect(await backUp(old)).toMatchObject({ format: 2 });
  expect(await restoreBackup(fresh.around, {})).toMatchObject({ outcome: "restored", streams: 1 });

  await fresh.channel.assertExchange("größe", "topic", { internal: true });
  await fresh.channel.assertQueue("orders", { maxLength: 9 });
  await publish(fresh.channel, "front", "m69", ["later"]);
  expect(await drain(fresh.channel, "orders")).toEqual(["out", "ready", "later"]);
  expect(await fresh.manager.bindingsTo("queue", "orders")).toEqual(await old.manager.bindingsTo("queue", "orders"));
  expect(await fresh.manager.bindingsTo("queue", "own")).toEqual([]);
});

test("without exchanges and bindings a backup has the first format, which restores", async () => {
  const store = new DirectoryStore(await scratchDirectory());
  const [old, fresh] = [await site(store), await site(store)];
  await old.channel.assertQueue("plain");
  await send(old.channel, "plain", ["a"]);
  const { format, backup } = await backUp(old);
  expect([format, Object.keys(backup)]).toEqual([1, ["clusterId", "streams"]]);
  await restoreBackup(fresh.around, {});
  expect(await drain(fresh.channel, "plain")).toEqual(["a"]);
});

test("a message that expires during the restore waits for its dead-letter exchange", async () => {
  const store = new DirectoryStore(await scratchDirectory());
  const [old, fresh] = [await site(store), await site(store)];
  await old.channel.assertExchange("due", "fanout");
  await old.channel.assertQueue("retry", { messageTtl: 500, deadLetterExchange: "due" });
  await old.channel.assertQueue("work");
  await old.channel.bindQueue("work", "due", "");
  // It does not expire while a consumer has it.
  const holder = await collect(old.channel, "retry");
  await send(old.channel, "retry", ["late"]);
  await holder.has(1);
  await backUp(old);

  const { brokers } = fresh.around;
  const call = brokers.call.bind(brokers);
  const untilExpired = () =>
    eventually(async () => expect((await fresh.manager.findStream("AMQP_retry"))?.state.messages).toBe(0));
  brokers.call = async (...request) => {
    if (request[1] === BACKUP_PATHS.restoreTopology) await untilExpired();
    return call<any>(...request);
  };
  await restoreBackup(fresh.around, {});
  expect(String((await next(fresh.channel, "work")).content)).toBe("late");
});
