import { expect, test } from "vitest";
import { parseJson, writeJson } from "../../../broker/model/json.ts";
import type { StreamConfig } from "../../../broker/model/stream-config.ts";
import { settleStream, settleStreamUpdate } from "../../../broker/model/stream-rules.ts";

type Changes = Partial<StreamConfig>;

const settle = (changes: Changes, pedantic = false) => settleStream({ name: "S", ...changes }, pedantic);

test("a settled config is settled, and survives JSON", () => {
  const config = settle({ maxAgeNs: 31536000000000001n, description: undefined, placement: { cluster: "", tags: [] } });
  expect(config).toMatchObject({ subjects: ["S"], description: "", replicas: 1, duplicateWindowNs: 120e9 });
  expect(parseJson(writeJson(config))).toStrictEqual(config);
  expect(settleStream(config, true)).toStrictEqual(config);
});

test.each<[Changes, Changes]>([
  [{ maxMessages: -5 }, { maxMessages: -1 }],
  [{ maxAgeNs: 1e9 }, { duplicateWindowNs: 1e9 }],
  [{ deleteMarkerTtlNs: 1e9 }, { allowMessageTtl: true, allowRollup: true }],
  [
    { republish: { source: "", destination: "copy.>", headersOnly: false } },
    { republish: { source: ">", destination: "copy.>", headersOnly: false } },
  ],
])("%j is adjusted, or refused when pedantic", (draft, adjusted) => {
  expect(settle(draft)).toMatchObject(adjusted);
  expect(() => settle(draft, true)).toThrow(/pedantic mode|cannot be set/);
});

test("the metadata that replies add is not kept", () => {
  expect(settle({ metadata: { "_nats.ver": "1", owner: "me" } }).metadata).toEqual({ owner: "me" });
});

test.each<[Changes, string]>([
  [{ name: "a.b" }, "stream name is required"],
  [{ name: "é".repeat(128) }, "name is too long"],
  [{ description: "x".repeat(4097) }, "description is too long"],
  [{ metadata: { key: "x".repeat(128 * 1024) } }, "metadata exceeds"],
  [{ replicas: 6 }, "maximum replicas is 5"],
  [{ replicas: -1 }, "cannot be negative"],
  [{ firstSequence: 2 ** 53 - 1 }, "first sequence is too large"],
  [{ maxAgeNs: 1e6 }, "max age needs to be >= 100ms"],
  [{ maxAgeNs: 1e9, duplicateWindowNs: 2e9 }, "can not be larger then max age"],
  [{ allowCounters: true, retention: "interest" }, "only use limits retention"],
  [{ discardNewPerSubject: true, discard: "new" }, "requires max msgs per subject"],
  [{ deleteMarkerTtlNs: 1 }, "at least 1 second"],
  [{ persistMode: "async", replicas: 3 }, "not supported on replicated streams"],
  [{ subjects: ["a..b"] }, "invalid subject"],
  [{ subjects: ["a.b", "c", "a.*"] }, 'subject "a.b" overlaps with "a.*"'],
  [{ subjects: [">"] }, "requires no-ack"],
  [{ subjects: ["$JS.API.>"] }, "overlap with jetstream api"],
  [{ subjects: Array.from({ length: 1001 }, (_, position) => `s${position}.*`) }, "too many subjects"],
  [{ subjectTransform: { source: "a.*", destination: "$2" } }, "stream transform: invalid mapping destination"],
  [{ republish: { source: ">", destination: ">", headersOnly: false } }, "forms a cycle"],
])("config %# is refused", (draft, reason) => expect(() => settle(draft)).toThrow(reason));

test.each<[Changes, Changes, string]>([
  [{}, { storage: "memory" }, "change storage type"],
  [{}, { retention: "workqueue" }, "to/from workqueue"],
  [{}, { allowCounters: true }, "counter setting"],
  [{}, { persistMode: "async" }, "persist mode"],
  [{ sealed: true }, {}, "unseal"],
  [{ denyDelete: true }, {}, "cancel deny message deletes"],
  [{ allowMessageTtl: true }, {}, "can not be disabled"],
])("%j cannot become %j", (before, after, reason) => {
  expect(() => settleStreamUpdate(settle(before), { name: "S", ...after }, false)).toThrow(reason);
});

test("sealing turns off all that could remove a message", () => {
  const draft = { name: "S", maxAgeNs: 1e9, allowRollup: true };
  const sealed = settleStreamUpdate(settle(draft), { ...draft, sealed: true }, false);
  expect(sealed).toMatchObject({ maxAgeNs: 0, discard: "new", denyDelete: true, denyPurge: true, allowRollup: false });
});
