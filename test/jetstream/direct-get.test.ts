import { beforeEach, expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { collect, expectArrivals, Fixture, headersOf, sequences } from "./fixture.ts";

const f = new Fixture();
const GET = "$JS.API.DIRECT.GET.S";

beforeEach(async () => {
  await f.addStream({ allow_direct: true });
  await f.publish("a", "b", "a", "c", "b");
  await f.leader();
});

test("a message is found by sequence, by subject and by time", async () => {
  const third = await f.jsm.streams.getMessage("S", { seq: 3 });
  await f.expectLasting(async () => {
    const find = async (query: any) => (await f.jsm.direct.getMessage("S", query))?.seq;
    expect(await eventually(() => find({ seq: 2 }))).toBe(2);
    expect(await find({ last_by_subj: "s.a" })).toBe(3);
    expect(await find({ seq: 3, next_by_subj: "s.b" })).toBe(5);
    expect(await find({ start_time: third?.timestamp })).toBe(3);
    expect(await find({ last_by_subj: "s.none" })).toBeUndefined();
  });
});

test("the answer adds the message's origin to its own headers", async () => {
  await f.js.publish("s.d", "body", { headers: headersOf({ Colour: "red" }) });
  await f.leader();
  const { timestamp } = (await f.jsm.streams.getMessage("S", { seq: 6 }))!;
  const answer = await f.nc.request(`${GET}.s.d`);
  expect(answer.string()).toBe("body");
  expect([...answer.headers!]).toEqual([
    ["Colour", ["red"]],
    ["Nats-Stream", ["S"]],
    ["Nats-Subject", ["s.d"]],
    ["Nats-Sequence", ["6"]],
    ["Nats-Time-Stamp", [timestamp]],
  ]);
  expect((await f.nc.request(`${GET}.s.d`, '{"no_hdr":true}')).headers).toBeUndefined();
});

test("a batch says how many messages are left", async () => {
  const batch = await collect(f.jsm.direct.getBatch("S", { seq: 2, batch: 2 }));
  expect(batch.map((message) => [message.seq, message.pending])).toEqual([
    [2, 3],
    [3, 2],
  ]);
  await expectArrivals(f.stream(GET, { next_by_subj: "s.b", batch: 9 }), ["b", "b", "204 EOB"]);
  await expectArrivals(f.stream(GET, { seq: 1, batch: 9, max_bytes: 5 }), ["a", "b", "204 EOB"]);
});

test("the last message of each subject can be read as of an earlier sequence", async () => {
  expect(sequences(await collect(f.jsm.direct.getLastMessagesFor("S", { multi_last: ["s.*"] })))).toEqual([3, 4, 5]);
  const earlier = f.jsm.direct.getLastMessagesFor("S", { multi_last: ["s.a", "s.b"], up_to_seq: 2 });
  expect(sequences(await collect(earlier))).toEqual([1, 2]);
});

test.each([
  [GET, "", "408 Empty Request"],
  [GET, "{", "408 Malformed Request"],
  [GET, { seq: 1, last_by_subj: "s.a" }, "408 Bad Request"],
  [`${GET}.s.a`, { seq: 2 }, "408 Bad Request"],
  [GET, { seq: 9 }, "404 Message Not Found"],
  [GET, { multi_last: ["s.none"] }, "404 No Results"],
])("%s with %j gets %s", async (subject, body, status) => {
  await expectArrivals(f.stream(subject, body), [status]);
});

test("nobody answers once direct gets are turned off", async () => {
  await f.jsm.streams.update("S", { allow_direct: false });
  await eventually(() => expect(f.nc.request(`${GET}.s.a`)).rejects.toThrow("no responders"));
});
