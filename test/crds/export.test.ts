import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { wantedStream } from "../../broker/apply/apply.ts";
import { differingFields } from "../../broker/apply/difference.ts";
import { writeConsumerConfig } from "../../broker/model/api/consumer-config-json.ts";
import { readReportedConsumer, readReportedStream } from "../../broker/model/api/reported-config.ts";
import { writeStreamConfig } from "../../broker/model/api/stream-config-json.ts";
import type { ConsumerDraft } from "../../broker/model/consumer-config.ts";
import { settleConsumer } from "../../broker/model/consumer-rules.ts";
import { BrokerError } from "../../broker/model/errors.ts";
import { nanosOf } from "../../broker/model/nanos.ts";
import type { StreamDraft } from "../../broker/model/stream-config.ts";
import { parseDocuments } from "../../crds/documents.ts";
import { exportManifests, type Inventory } from "../../crds/export/export.ts";
import { KEY_VALUE } from "../../crds/key-value.ts";
import { desiredBy } from "../../crds/manifests.ts";
import { OBJECT_STORE } from "../../crds/object-store.ts";
import { RESOURCE_NAME_PATTERN } from "../../crds/resource-check.ts";
import { distinctNames } from "../../crds/resource-names.ts";
import { fuzzRuns } from "../support/fuzzing.ts";

const SEEDED = fuzzRuns(100);

/** As a broker would keep and report them. */
function reported(draft: StreamDraft, consumers: ConsumerDraft[] = []): Inventory["streams"][number] {
  const config = wantedStream(draft);
  const reportOf = (consumer: ConsumerDraft) =>
    readReportedConsumer(writeConsumerConfig(settleConsumer(consumer, config, false)) as object, consumer.name);
  return { ...readReportedStream(writeStreamConfig(config) as object), consumers: consumers.map(reportOf) };
}

function exported(...streams: Inventory["streams"]) {
  const { yaml, notices } = exportManifests({ streams, queues: [], exchanges: [], bindings: [] });
  return { yaml, notices, manifests: parseAllDocuments(yaml).map((document) => document.toJS()) };
}

describe("what is exported and read again asks for the same", () => {
  const seldom = <Value>(values: fc.Arbitrary<Value>) =>
    fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, values);
  const oneOf = <const Value>(...values: Value[]) => seldom(fc.constantFrom(...values));
  const flag = oneOf(true);
  const name = fc.constantFrom("ORDERS", "orders", "on", "1e3", "Zürich", "a_b", "KV_odd", "__proto__", "~");
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("yes", "010", "1:30", "2030-01-01", " a\n\n", "<<", "="),
  );
  const count = seldom(fc.oneof(fc.integer({ min: -1, max: 2000 }), fc.maxSafeNat()));
  const size = seldom(fc.oneof(fc.maxSafeNat(), fc.constantFrom(-1, 1000, 1536, 2 ** 30, 5e9)));
  const span = fc.oneof(fc.bigInt(10n ** 9n, 2n ** 63n - 1n).map(nanosOf), fc.constantFrom(1e9, 30e9, 120e9, 86_400e9));
  const time = oneOf("2030-01-31T12:00:00Z", "2030-01-31T12:00:00.5+01:00");
  const metadata = (features: Record<string, fc.Arbitrary<string | undefined>>) =>
    fc
      .tuple(fc.dictionary(text, text, { maxKeys: 2, noNullPrototype: true }), fc.record(features))
      .map(([free, own]) => JSON.parse(JSON.stringify({ ...free, ...own })));

  const origin = fc
    .record({
      name: fc.constantFrom("A", "KV_b"),
      start: oneOf({ startSequence: 7 }, { startTime: "2030-01-31T12:00:00Z" }),
      selection: oneOf(
        { filter: "a.*" },
        { transforms: [{ source: "a.*", destination: "b.{{wildcard(1)}}" }] },
        { transforms: [{ source: "", destination: "" }] },
      ),
      way: oneOf(
        { external: { apiPrefix: "other.API", deliverPrefix: "in" } },
        { consumer: { name: "C", deliverSubject: "d" } },
      ),
    })
    .map(({ name, start, selection, way }) => ({
      name,
      startSequence: 0,
      startTime: "",
      filter: "",
      transforms: [],
      ...start,
      ...selection,
      ...way,
    }));

  const stream = fc.record({
    name,
    description: seldom(text),
    subjects: oneOf(["a.>"], ["b", "c.*"], ["ORDERS"]),
    retention: oneOf("interest", "workqueue"),
    storage: oneOf("memory"),
    replicas: fc.integer({ min: 1, max: 5 }),
    maxConsumers: count,
    maxMessages: count,
    maxMessagesPerSubject: count,
    maxBytes: size,
    maxMessageBytes: size,
    maxAgeNs: seldom(span),
    duplicateWindowNs: seldom(span),
    deleteMarkerTtlNs: seldom(span),
    discard: oneOf("new"),
    compression: oneOf("s2"),
    persistMode: oneOf("async"),
    firstSequence: oneOf(1, 2 ** 40),
    ...Object.fromEntries(
      "discardNewPerSubject noAck sealed denyDelete denyPurge allowRollup allowDirect allowMessageTtl allowCounters allowAtomicBatches allowFastBatches allowSchedules"
        .split(" ")
        .map((field) => [field, flag]),
    ),
    consumerLimits: oneOf(
      { inactiveThresholdNs: 3600e9, maxAckPending: 0 },
      { inactiveThresholdNs: 0, maxAckPending: 5000 },
    ),
    placement: oneOf({ cluster: "east", tags: [] }, { cluster: "", tags: ["ssd"] }),
    subjectTransform: oneOf({ source: "", destination: "x.>" }, { source: "a.>", destination: "x.>" }),
    republish: oneOf({ source: "", destination: "r.>", headersOnly: true }),
    mirror: seldom(origin),
    sources: seldom(fc.array(origin, { minLength: 1, maxLength: 2 })),
    metadata: metadata({
      "millrace.dead_letter.subject": oneOf("dead"),
      "millrace.partitions": oneOf("4"),
      "millrace.partition_by": oneOf("subject", "token:1"),
    }),
  }) as fc.Arbitrary<StreamDraft>;

  const bucket = fc
    .record({
      kind: fc.constantFrom(KEY_VALUE, OBJECT_STORE),
      shared: fc.record({ replicas: oneOf(1, 5), ttl: oneOf("1m", "1y"), maxBytes: size, compression: flag }),
      keyValue: fc.record({ history: oneOf(1, 64), limitMarkerTtl: oneOf("5s"), maxValueSize: size }),
      copies: oneOf(
        { mirror: { name: "other" }, limitMarkerTtl: undefined },
        { sources: [{ name: "other", filterSubject: "$KV.other.*" }] },
      ),
    })
    .map(({ kind, shared, keyValue, copies }) => {
      const spec = kind.spec.parse({
        bucket: "My-bucket",
        ...shared,
        ...(kind === KEY_VALUE && { ...keyValue, ...copies }),
      });
      return { kind: kind.kind, draft: kind.draft(spec as never, "") };
    });

  const consumer = fc
    .record({
      common: fc.record({
        name,
        description: seldom(text),
        ackPolicy: fc.constantFrom("none", "all", "explicit"),
        ackWaitNs: seldom(span),
        backoffNs: seldom(fc.array(span, { maxLength: 3 })),
        maxDeliver: count,
        maxAckPending: count,
        filters: oneOf(["a.b"], ["a.b", "a.c.>"]),
        filtersListed: flag,
        replayPolicy: oneOf("original"),
        sampleFrequency: oneOf("30", "100%"),
        headersOnly: flag,
        inactiveThresholdNs: seldom(span),
        replicas: oneOf(1),
        memoryStorage: flag,
        pauseUntil: time,
        metadata: metadata({
          "millrace.dead_letter.subject": oneOf("dead"),
          "millrace.nak_backoff": oneOf("1s,1m0s", "1s, 1d"),
          "millrace.order_by": oneOf("subject"),
          "millrace.ignore_delays": oneOf("true", "false"),
        }),
      }),
      start: oneOf(
        { deliverPolicy: "new" },
        { deliverPolicy: "byStartSequence", startSequence: 9 },
        { deliverPolicy: "byStartTime", startTime: "2030-01-31T12:00:00.5+01:00" },
      ),
      mode: fc.oneof(
        fc.record({
          deliverSubject: fc.constant("push"),
          deliverGroup: oneOf("g"),
          rateLimitBitsPerSecond: oneOf(8000),
          idleHeartbeatNs: seldom(span),
          flowControl: flag,
        }),
        fc.record({
          maxWaitingPulls: oneOf(1, 512),
          maxPullBatch: count,
          maxPullBytes: size,
          maxPullExpiresNs: seldom(span),
        }),
        fc.record({
          priorityGroups: fc.constant(["g"]),
          priorityPolicy: fc.constantFrom("overflow", "pinnedClient"),
          priorityTimeoutNs: seldom(span),
        }),
      ),
    })
    .map(({ common, start, mode }) => ({ ...common, ...start, ...mode, durable: true }) as ConsumerDraft);

  function expectRoundTrip(draft: StreamDraft, consumers: ConsumerDraft[] = []) {
    let original;
    try {
      original = reported(draft, consumers);
    } catch (error) {
      fc.pre(!(error instanceof BrokerError));
      throw error;
    }
    const { yaml, notices, manifests } = exported(original);
    expect(notices.filter((notice) => !notice.includes("written as a Stream"))).toEqual([]);
    const [first, ...rest] = desiredBy(parseDocuments(yaml, "export.yaml")).desired;
    const config = wantedStream(first.draft as StreamDraft);
    expect(differingFields(config, original.config)).toEqual([]);
    const again = rest.map((item) => settleConsumer(item.draft as ConsumerDraft, config, false));
    expect(again).toEqual(original.consumers.map((each) => each.config));
    return manifests;
  }

  test("for streams", () => {
    fc.assert(
      fc.property(stream, (draft) => void expectRoundTrip(draft)),
      SEEDED,
    );
  });

  test("for buckets, which keep their kind", () => {
    fc.assert(
      fc.property(bucket, ({ kind, draft }) => expectRoundTrip(draft)[0].kind === kind),
      SEEDED,
    );
  });

  test("for consumers", () => {
    const limits = oneOf({ inactiveThresholdNs: 86_400e9, maxAckPending: 1500 });
    const property = fc.property(consumer, limits, (draft, consumerLimits) => {
      expectRoundTrip({ name: "S", subjects: ["a.>"], consumerLimits }, [draft]);
    });
    fc.assert(property, SEEDED);
  });
});

test("resource names are valid and distinct, whatever the names on the brokers", () => {
  const names = fc.array(fc.string({ unit: fc.constantFrom("a", "A", "-", "_", "é", "a".repeat(60)), maxLength: 3 }), {
    maxLength: 2,
  });
  const property = fc.property(fc.uniqueArray(names, { selector: (parts) => JSON.stringify(parts) }), (all) => {
    const given = distinctNames(all);
    expect(new Set(given).size).toBe(all.length);
    for (const name of given) expect(name).toMatch(RESOURCE_NAME_PATTERN);
  });
  fc.assert(property, SEEDED);
  const [derived] = distinctNames([["A"], ["a"]]);
  expect(new Set(distinctNames([["A"], ["a"], [derived]])).size).toBe(3);
});

test("only what differs from a resource's defaults is spelled out", () => {
  const consumers = [
    { name: "billing", durable: true, ackPolicy: "explicit" as const },
    { name: "tap", durable: true },
  ];
  const { manifests } = exported(
    reported({ name: "ORDERS", subjects: ["orders.>"], maxAgeNs: 60e9, maxBytes: 2 ** 30 }, consumers),
    reported({ name: "plain", replicas: 3 }),
  );
  expect(manifests.map(({ metadata, spec }) => [metadata.name, spec])).toEqual([
    ["orders", { name: "ORDERS", subjects: ["orders.>"], replicas: 1, maxBytes: "1Gi", maxAge: "1m" }],
    ["orders-billing", { streamName: "ORDERS", durableName: "billing" }],
    ["orders-tap", { streamName: "ORDERS", durableName: "tap", ackPolicy: "none" }],
    ["plain", {}],
  ]);
});

test("a remote's login is left to a Secret, even where the server shows it", () => {
  const remote = { url: "nats://old:4222", user: "mover", password: "hunter2" };
  const metadata = Object.fromEntries(
    Object.entries(remote).map(([key, value]) => [`millrace.remote.origin.${key}`, value]),
  );
  const { yaml, manifests, notices } = exported({
    ...readReportedStream({ name: "copy", mirror: { name: "S", external: { api: "$JS.origin.API" } }, metadata }),
    consumers: [],
  });
  expect(yaml + notices.join()).not.toMatch(/hunter2|mover/);
  expect(manifests[0].spec.mirror).toEqual({
    name: "S",
    remote: { url: "nats://old:4222", secretName: "copy-origin" },
  });
  expect(notices).toEqual([expect.stringMatching(/Secret copy-origin .* keys NATS_USER, NATS_PASSWORD\.$/)]);
});

test("what a manifest cannot hold is named", () => {
  const odd = reported({ name: "S" }, [{ name: "passing" }, { name: "C", durable: true, deliverGroup: "g" }]);
  const newer = readReportedStream({ name: "N", subjects: ["n"], duplicate_window: 120e9, teleport: true, unused: 0 });
  const refused = readReportedStream({ name: "R", subjects: ["r"], metadata: { "millrace.typo": "1" } });
  const { manifests, notices } = exported(
    odd,
    ...[newer, refused].map((stream) => ({ ...stream, consumers: [] })),
    reported({ ...KEY_VALUE.draft(KEY_VALUE.spec.parse({}), "b"), maxMessages: 5 }),
  );
  expect(notices).toEqual([
    "stream S: skipped 1 ephemeral consumer.",
    "consumer C of stream S: a Consumer cannot keep its deliverGroup, which applying it would change.",
    "stream N: left out teleport, which Millrace does not have.",
    expect.stringMatching(/^stream R: skipped, .*millrace.typo/),
    "stream KV_b: written as a Stream, since as a KeyValue it would differ (maxMsgs).",
  ]);
  expect(manifests.map(({ kind }) => kind)).toEqual(["Stream", "Consumer", "Stream", "Stream"]);
});

test("no control character is written raw, and each is read back", () => {
  const description = "a\x1b[2J\x7f\x85\x9b2J";
  const { yaml } = exportManifests({
    streams: [reported({ name: "s", description })],
    queues: [],
    exchanges: [],
    bindings: [],
  });
  expect(yaml.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(parseDocuments(yaml, "export")[0].value).toMatchObject({ spec: { description } });
});
