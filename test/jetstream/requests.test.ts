import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestBroker, type TestBroker } from "../support/brokers.ts";
import { headersOf } from "./fixture.ts";

let broker: TestBroker;
let nc: NatsConnection;

async function ask(subject: string, body: object | string, fields = {}): Promise<string> {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return (await nc.request(`$JS.API.${subject}`, text, { timeout: 10_000, headers: headersOf(fields) })).string();
}

beforeAll(async () => {
  broker = await startTestBroker({
    shared: true,
    streams: { domain: "hub", maxMemoryBytes: 1e6, maxStorageBytes: 1e9 },
  });
  nc = await broker.connect();
  await ask("STREAM.CREATE.S", { name: "S", subjects: ["s.>"] });
});

afterAll(() => broker.close());

const MANY_TOKENS = `${"t.".repeat(32_768)}t`;
const consumer = (config: object, more = {}) => ({ stream_name: "S", config, ...more });

test.each<[string, object | string, number, string]>([
  ["STREAM.CREATE.T", "{", 10025, "invalid JSON"],
  ["STREAM.CREATE.T", { name: "T", colour: "red" }, 10025, 'unknown field "colour"'],
  ["STREAM.CREATE.T", '{"name":"T","max_msgs":1.0}', 10025, "max_msgs must be a 64-bit integer"],
  ["STREAM.CREATE.T", { name: "T", subjects: ["t", 1] }, 10025, "subjects[1] must be a string"],
  ["STREAM.CREATE.T", { name: "T", storage: "tape" }, 10025, 'storage must be one of "file", "memory"'],
  ["STREAM.CREATE.T", "[".repeat(100_000), 10025, "nests deeper than 16"],
  ["STREAM.CREATE.T", { name: "T", description: "x".repeat(600_000) }, 10025, "larger than 524288 bytes"],
  ["STREAM.CREATE.T", { name: "U" }, 10056, "does not match"],
  ["STREAM.CREATE.a/b", { name: "a/b" }, 10128, "path separators"],
  ["STREAM.CREATE.T", { name: "T", sealed: true }, 10052, "can not be sealed"],
  ["STREAM.CREATE.T", { name: "T", max_msgs: -2, pedantic: true }, 10157, "max_msgs must be set to -1"],
  ["STREAM.CREATE.T", { name: "T", num_replicas: 3 }, 10074, "non-clustered"],
  ["STREAM.CREATE.T", { name: "T", max_bytes: 2e9 }, 10047, "insufficient storage"],
  ["STREAM.CREATE.T", { name: "T", max_bytes: 2e6, storage: "memory" }, 10028, "insufficient memory"],
  ["STREAM.CREATE.T", { name: "T", mirror: { name: "T" } }, 10052, "detected cycle"],
  ["STREAM.CREATE.T", { name: "T", sources: [{ name: "S.1" }] }, 10141, "sourced stream name is invalid"],
  ["STREAM.CREATE.T", { name: "T", allow_msg_schedules: true, discard: "new" }, 10052, "cannot use discard new"],
  ["STREAM.UPDATE.T", { name: "T" }, 10059, "stream not found"],
  ["STREAM.DELETE.S", { force: true }, 10038, "expected an empty request"],
  ["STREAM.PURGE.S", { seq: 1, keep: 1 }, 10003, "bad request"],
  ["STREAM.MSG.GET.S", { seq: 1, last_by_subj: "s.a" }, 10003, "bad request"],
  ["STREAM.MSG.GET.S", { seq: 99 }, 10037, "no message found"],
  ["STREAM.LEADER.STEPDOWN.S", "", 10010, "clustering support required"],
  ["ACCOUNT.PURGE.A", "", 10036, "purging an account is not supported"],
  ["STREAM.CREATE.T", { name: "T", subjects: [MANY_TOKENS] }, 10052, "at most 32768 tokens"],
  ["CONSUMER.CREATE.S", consumer({ filter_subject: MANY_TOKENS }), 10052, "at most 32768 tokens"],
  ["CONSUMER.CREATE.T", consumer({}), 10056, "does not match"],
  ["CONSUMER.CREATE.S", consumer({ durable_name: "C" }), 10020, "expected to be ephemeral"],
  ["CONSUMER.CREATE.S.C", consumer({ durable_name: "D" }), 10017, "does not match"],
  ["CONSUMER.CREATE.S.C", consumer({}, { action: "update" }), 10149, "does not exist"],
  ["CONSUMER.CREATE.S.C", consumer({ opt_start_time: "today" }), 10025, "config.opt_start_time must be an RFC 3339"],
  ["CONSUMER.CREATE.S.C", consumer({ direct: true }), 10012, "direct is not supported"],
  ["CONSUMER.CREATE.S.C.s.a", consumer({ filter_subject: "s.>" }), 10131, "did not match filtered subject"],
  ["CONSUMER.CREATE.S.C.s.a", consumer({ filter_subjects: ["s.a"] }), 10137, "multiple subject filters"],
  ["CONSUMER.DURABLE.CREATE.S.C", consumer({}), 10018, "durable name was not set"],
  ["CONSUMER.UNPIN.S.C", {}, 10025, "group not specified"],
])("%s is refused, case %#", async (subject, body, code, words) => {
  const { type, error } = JSON.parse(await ask(subject, body));
  expect(type).toMatch(/^io\.nats\.jetstream\.api\.v1\.\w+_response$/);
  expect(error).toMatchObject({ err_code: code, description: expect.stringContaining(words) });
});

test("names ignore case, null is unset, and a duration past 2^53 comes back exact", async () => {
  const answer = await ask("STREAM.CREATE.YEAR", '{"Name":"YEAR","subjects":null,"MAX_AGE":31536000000000001}');
  expect(answer).toContain('"max_age":31536000000000001,');
  expect(JSON.parse(answer).config.subjects).toEqual(["YEAR"]);
});

test("a request that needs a higher API level is refused", async () => {
  const level = (required: string) => ask("INFO", "", { "Nats-Required-Api-Level": required });
  expect(JSON.parse(await level("4")).error).toBeUndefined();
  expect(JSON.parse(await level("5")).error).toMatchObject({ code: 412, err_code: 10185 });
});

test("the API answers under its domain, and acks name it", async () => {
  const manager = await jetstreamManager(nc, { domain: "hub" });
  expect((await manager.getAccountInfo()).domain).toBe("hub");
  expect((await jetstream(nc, { domain: "hub" }).publish("s.a")).domain).toBe("hub");
  await expect(jetstreamManager(nc, { domain: "other" })).rejects.toThrow("not enabled");
});

test("an ack may come in the long form, and a malformed one settles nothing", async () => {
  await ask("CONSUMER.CREATE.S.LONG", consumer({ ack_policy: "explicit", deliver_policy: "last" }));
  await nc.request("s.a");
  const { reply } = await nc.request("$JS.API.CONSUMER.MSG.NEXT.S.LONG", "", { timeout: 10_000, noMux: true });
  const pending = async () => JSON.parse(await ask("CONSUMER.INFO.S.LONG", "")).num_ack_pending;
  nc.publish("$JS.ACK.S.LONG.1.x.1.1.0");
  await nc.request(reply!, "+WHAT");
  expect(await pending()).toBe(1);
  await nc.request(`${reply!.replace("ACK.", "ACK.hub.hash.")}.random`);
  expect(await pending()).toBe(0);
});

test("a lone broker takes an update to more replicas, says that it keeps one, and serves on", async () => {
  const manager = await jetstreamManager(nc);
  await manager.streams.add({ name: "LONE" });
  expect((await manager.streams.update("LONE", { num_replicas: 3 })).config.num_replicas).toBe(3);
  expect(broker.log).toContainEqual(
    expect.objectContaining({ stream: "LONE", msg: "The stream asks for 3 replicas, and a lone broker keeps one" }),
  );
  expect((await jetstream(nc).publish("LONE")).seq).toBe(1);
  await manager.streams.delete("LONE");
});
