import { expect, test } from "vitest";
import { RawClient } from "./raw-client.ts";
import { drain, queueOn, send, sharedCluster } from "./rig.ts";

const brokers = sharedCluster();

async function transactional(args: object = {}) {
  const channel = await brokers.channel();
  const queue = await queueOn(channel, args);
  const client = await RawClient.open(brokers.url());
  client.send({ name: "tx.select" });
  await client.expect("tx.select-ok");
  async function end(how: "commit" | "rollback") {
    client.send({ name: `tx.${how}` });
    await client.expect(`tx.${how}-ok`);
  }
  return { channel, queue, client, end };
}

test("publishes count from their commit, and a rollback drops them", async () => {
  const { channel, queue, client, end } = await transactional();
  client.publish(queue, "dropped");
  await end("rollback");
  client.publish(queue, "kept");
  client.send({ name: "basic.get", queue, noAck: true });
  await client.expect("basic.get-empty");
  await end("commit");
  expect(await drain(channel, queue)).toEqual(["kept"]);
});

test("an ack that is rolled back can be given again, and one that is not committed does not count", async () => {
  const { channel, queue, client, end } = await transactional();
  await send(channel, queue, ["a", "b"]);
  for (const _ of [1, 2]) {
    client.send({ name: "basic.get", queue, noAck: false });
    await client.expect("basic.get-ok");
  }
  client.send({ name: "basic.ack", tag: 2, multiple: true });
  await end("rollback");
  client.send({ name: "basic.ack", tag: 1, multiple: false });
  await end("commit");
  client.send({ name: "basic.ack", tag: 2, multiple: false });
  client.send({ name: "channel.close", code: 200, text: "", classId: 0, methodId: 0 });
  await client.expect("channel.close-ok");
  expect(await drain(channel, queue)).toEqual(["b"]);
});

test("a commit that a queue refuses in part closes the channel", async () => {
  const { queue, client } = await transactional({ "x-max-length": 1, "x-overflow": "reject-publish" });
  for (const body of ["a", "b"]) client.publish(queue, body);
  client.send({ name: "tx.commit" });
  expect(await client.expect("channel.close")).toMatchObject({
    code: 406,
    text: expect.stringContaining("partial tx"),
  });
});

test("a channel cannot have confirms too", async () => {
  const { client } = await transactional();
  client.send({ name: "confirm.select", noWait: false });
  expect(await client.expect("channel.close")).toMatchObject({ code: 406, classId: 85, methodId: 10 });
});
