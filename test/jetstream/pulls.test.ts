import { beforeEach, expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { expectArrivals, Fixture, MILLISECOND, SECOND, summaries } from "./fixture.ts";

const f = new Fixture();

beforeEach(async () => {
  await f.addStream();
});

const waiting = (count: number) => eventually(async () => expect((await f.consumer()).num_waiting).toBe(count));

test.each([
  ["", ["a"]],
  ["2", ["a", "b"]],
  [{ batch: 3, no_wait: true }, ["a", "b", "404 No Messages"]],
  [{ batch: 3, expires: 200 * MILLISECOND }, ["a", "b", "408 Request Timeout"]],
  [{ batch: 3, max_bytes: 70 }, ["a", "409 Message Size Exceeds MaxBytes"]],
  [{ batch: 1, max_bytes: 500 }, ["a", "409 Batch Completed"]],
  [{ batch: 4 }, ["409 Exceeded MaxRequestBatch of 3"]],
  [{ batch: 1, expires: 100 * SECOND }, ["409 Exceeded MaxRequestExpires of 1m30s"]],
  [{ batch: 1, max_bytes: 2000 }, ["409 Exceeded MaxRequestMaxBytes of 1000"]],
  [{ expires: SECOND, idle_heartbeat: SECOND }, ["400 Bad Request - heartbeat value too large"]],
  [{ batch: 1, min_pending: 1 }, ["400 Bad Request - Not a Overflow Priority consumer"]],
])("a pull of %j gets %j", async (request, expected) => {
  await f.publish("a", "b");
  await f.addConsumer({ max_batch: 3, max_bytes: 1000, max_expires: 90 * SECOND });
  await expectArrivals(f.pull(request), expected);
});

test("a pull's byte limit counts subject, reply subject and payload", async () => {
  await f.publish("a");
  await f.addConsumer({ headers_only: true });
  const received = f.pull({ batch: 3, max_bytes: 500, expires: 200 * MILLISECOND });
  await expectArrivals(received, ["", "408 Request Timeout"]);
  const [{ subject, reply, headers }, { headers: status }] = received;
  const cost =
    subject.length + reply!.length + `NATS/1.0\r\nNats-Msg-Size: ${headers?.get("Nats-Msg-Size")}\r\n\r\n`.length;
  expect([status?.get("Nats-Pending-Messages"), status?.get("Nats-Pending-Bytes")]).toEqual(["2", `${500 - cost}`]);
});

test("waiting pulls take turns, up to their limit", async () => {
  await f.addConsumer({ max_waiting: 2 });
  const [first, second] = [f.pull({ batch: 2 }), f.pull({ batch: 2 })];
  await expectArrivals(f.pull({ batch: 1 }), ["409 Exceeded MaxWaiting"]);
  await f.publish("a", "b", "c", "d");
  await expectArrivals(first, ["a", "c"]);
  await expectArrivals(second, ["b", "d"]);
});

test("an idle pull gets heartbeats", async () => {
  await f.addConsumer();
  const received = f.pull({ batch: 1, expires: 30 * SECOND, idle_heartbeat: 100 * MILLISECOND });
  await eventually(() => expect(summaries(received).slice(0, 2)).toEqual(["100 Idle Heartbeat", "100 Idle Heartbeat"]));
});

test("a pull whose client has left gets no message", async () => {
  await f.addConsumer();
  const leaving = await f.cluster.connect();
  leaving.subscribe("leaving");
  leaving.publish("$JS.API.CONSUMER.MSG.NEXT.S.C", "1", { reply: "leaving" });
  await waiting(1);
  await leaving.close();
  await waiting(0);
  await f.publish("a");
  expect((await f.fetch(1))[0].redelivered).toBe(false);
});

test.each([
  ["its consumer is deleted", () => f.jsm.consumers.delete("S", "C"), "409 Consumer Deleted"],
  ["its stream is deleted", () => f.jsm.streams.delete("S"), "409 Consumer Deleted"],
  ["the leader changes", () => f.request("$JS.API.CONSUMER.LEADER.STEPDOWN.S.C"), "409 Leadership Change"],
])("a waiting pull is told when %s", async (_, act, status) => {
  await f.addConsumer();
  const received = f.pull({ batch: 1 });
  await waiting(1);
  await act();
  await expectArrivals(received, [status]);
});

test("a missing consumer and a push consumer cannot be pulled", async () => {
  await expect(f.nc.request("$JS.API.CONSUMER.MSG.NEXT.S.C")).rejects.toThrow("no responders");
  await f.addConsumer({ deliver_subject: "out" });
  await expectArrivals(f.pull(""), ["409 Consumer is push based"]);
});

test("an overflow pull is served only while the backlog is long enough", async () => {
  await f.addConsumer({ priority_policy: "overflow", priority_groups: ["g"] });
  await expectArrivals(f.pull({ batch: 1 }), ["400 Bad Request - Priority Group missing"]);
  await f.publish("a", "b", "c", "d");
  const overflow = f.pull({ batch: 9, group: "g", min_pending: 3, expires: 300 * MILLISECOND });
  await expectArrivals(overflow, ["a", "b", "408 Request Timeout"]);
});

test("prioritized pulls are served lowest number first", async () => {
  await f.addConsumer({ priority_policy: "prioritized", priority_groups: ["g"] });
  const [standby, main] = [5, 1].map((priority) => f.pull({ batch: 2, group: "g", priority }));
  await waiting(2);
  await f.publish("a", "b", "c");
  await expectArrivals(main, ["a", "b"]);
  await expectArrivals(standby, ["c"]);
});

test("a pinned client gets every message until it is unpinned", async () => {
  await f.addConsumer({ priority_policy: "pinned_client", priority_groups: ["g"] });
  const [pinned, standby] = [f.pull({ batch: 2, group: "g" }), f.pull({ batch: 2, group: "g" })];
  await waiting(2);
  await f.publish("a", "b", "c");
  await expectArrivals(pinned, ["a", "b"]);
  const id = pinned[0].headers?.get("Nats-Pin-Id");
  expect(await f.consumer()).toMatchObject({ priority_groups: [{ group: "g", pinned_client_id: id }] });
  await expectArrivals(f.pull({ batch: 1, group: "g", id }), ["c"]);
  await f.jsm.consumers.unpin("S", "C", "g");
  await f.publish("d");
  await expectArrivals(standby, ["d"]);
  await expectArrivals(f.pull({ batch: 1, group: "g", id }), ["423 Nats-Pin-Id mismatch"]);
});

test("a pin does not stick to later pulls that have the same body", async () => {
  await f.addConsumer({ priority_policy: "pinned_client", priority_groups: ["g"] });
  await f.publish("a", "b");
  for (const broker of f.cluster.brokers) {
    const client = await broker.connect();
    await client
      .request("$JS.API.CONSUMER.MSG.NEXT.S.C", '{"group":"g"}', { timeout: 10_000, noMux: true })
      .then((m) => m.respond("-NAK"));
    const other = client.subscribe("other");
    client.publish("$JS.API.CONSUMER.MSG.NEXT.S.C", '{"group":"g"}', { reply: "other" });
    await waiting(1);
    expect(other.getReceived()).toBe(0);
    await client.close();
    await waiting(0);
    await f.jsm.consumers.unpin("S", "C", "g");
  }
});

test("a pinned client that stops pulling loses its pin", async () => {
  await f.addConsumer({
    priority_policy: "pinned_client",
    priority_groups: ["g"],
    priority_timeout: 200 * MILLISECOND,
  });
  await f.publish("a", "b");
  await expectArrivals(f.pull({ batch: 1, group: "g" }), ["a"]);
  await expectArrivals(f.pull({ batch: 1, group: "g" }), ["b"]);
});
