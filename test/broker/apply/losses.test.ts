import { expect, test } from "vitest";
import { consumerLosses, streamLosses } from "../../../broker/apply/losses.ts";
import { settleConsumer } from "../../../broker/model/consumer-rules.ts";
import type { StreamDraft } from "../../../broker/model/stream-config.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";

type Edit = Partial<StreamDraft>;

const HOUR_NS = 3600e9;
const NOW_MS = 1e12;
const STATE = { messages: 10, bytes: 1000, subjectCount: 8, firstTimeMicros: NOW_MS * 1000 - 2 * 3600e6 };
const MIRROR = { name: "A", startSequence: 0, startTime: "", filter: "", transforms: [] };

const configOf = (edit: Edit) => settleStream({ name: "S", ...edit }, false);

test.each<[Edit, Edit, boolean]>([
  [{}, { maxMessages: 9 }, true],
  [{}, { maxMessages: 10 }, false],
  [{ maxBytes: 2000 }, { maxBytes: 999 }, true],
  [{ maxBytes: 2000 }, { maxBytes: 1000 }, false],
  [{}, { maxMessagesPerSubject: 2 }, true],
  [{}, { maxMessagesPerSubject: 3 }, false],
  [{ maxAgeNs: 9 * HOUR_NS }, { maxAgeNs: HOUR_NS }, true],
  [{ maxAgeNs: 9 * HOUR_NS }, { maxAgeNs: 3 * HOUR_NS }, false],
  [{ maxAgeNs: 9 * HOUR_NS }, {}, false],
  [{}, { retention: "interest" }, true],
  [{ retention: "interest" }, {}, false],
  [{ mirror: MIRROR }, {}, true],
  [{ mirror: MIRROR }, { mirror: MIRROR, description: "copy" }, false],
])("from %j to %j loses something: %s", (before, after, loses) => {
  expect(streamLosses({ config: configOf(before), state: STATE }, configOf(after), NOW_MS)).toHaveLength(Number(loses));
});

test("no limit costs an empty stream anything", () => {
  const empty = { messages: 0, bytes: 0, subjectCount: 0, firstTimeMicros: 0 };
  const next = configOf({ maxMessages: 1, maxAgeNs: 1e9, retention: "interest" });
  expect(streamLosses({ config: configOf({}), state: empty }, next, NOW_MS)).toEqual([]);
});

test.each([
  ["interest", [], ["a.b"], true],
  ["interest", ["a.b", "a.c"], ["a.b"], true],
  ["interest", ["a.b"], ["a.*"], false],
  ["interest", ["a.b"], [], false],
  ["limits", [], ["a.b"], false],
] as const)("under %s retention, filters going from %j to %j lose something: %s", (retention, before, after, loses) => {
  const config = configOf({ retention });
  const [current, next] = [before, after].map((filters) =>
    settleConsumer({ name: "C", filters: [...filters] }, config, false),
  );
  expect(consumerLosses({ config, state: STATE }, current, next)).toHaveLength(Number(loses));
});
