import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { convertManifests } from "../../crds/convert.ts";
import { readManifests } from "../../crds/manifests.ts";
import { scratchDirectory } from "../support/scratch.ts";

const NACK = "jetstream.nats.io/v1beta2";
const SUSPENDED = { "millrace.dev/suspend": "true" };

async function fileOf(text: string): Promise<string> {
  const file = join(await scratchDirectory(), "in.yaml");
  await writeFile(file, text);
  return file;
}

async function convert(text: string, cluster?: string) {
  const { yaml, notices } = await convertManifests([await fileOf(text)], cluster);
  const resources = parseAllDocuments(yaml, { version: "1.1" }).map((document) => document.toJS());
  return { yaml, resources, notices: notices.map((notice) => notice.replace(/^.*in\.yaml:/, "")) };
}

const nack = (kind: string, spec: unknown, more = {}) =>
  JSON.stringify({ apiVersion: NACK, kind, metadata: { name: "a" }, spec, ...more });

const MANIFEST = `# Orders.
apiVersion: ${NACK}
kind: Stream
metadata:
  name: orders
spec:
  name: ORDERS # as clients know it
  subjects: ["orders.*"]
  servers: [nats://nats:4222]
---
apiVersion: ${NACK}
kind: Account
metadata: { name: login }
---
apiVersion: v1
kind: Other
data: {set: "yes", id: 12345678901234567891}
`;

test("a file keeps its comments and its other documents, and the result is one that a broker takes", async () => {
  const { yaml, notices } = await convert(MANIFEST, "events");
  expect(yaml).toBe(`---
# Orders.
apiVersion: millrace.dev/v1
kind: Stream
metadata:
  name: orders
spec:
  name: ORDERS # as clients know it
  subjects: ["orders.*"]
  storage: memory
  replicas: 1
  deletionPolicy: Delete
  cluster: events
---
apiVersion: v1
kind: Other
data: {set: "yes", id: 12345678901234567891}
`);
  expect(notices).toEqual([
    expect.stringMatching(/^9: spec.servers: dropped/),
    expect.stringMatching(/^11: .*Account/),
  ]);
  const { desired } = await readManifests([await fileOf(yaml)]);
  expect(desired).toMatchObject([{ draft: { name: "ORDERS", storage: "memory", replicas: 1 } }]);
});

test("a byte order mark and CRLF change nothing", async () => {
  expect(await convert(`\uFEFF${MANIFEST.replaceAll("\n", "\r\n")}`)).toEqual(await convert(MANIFEST));
});

const ACKED = { streamName: "S", ackPolicy: "explicit" };

test.each<[string, object, object]>([
  [
    "Stream",
    { storage: "file", replicas: 3, preventDelete: true },
    { storage: "file", replicas: 3, deletionPolicy: "Retain" },
  ],
  [
    "Stream",
    { maxAge: "", compression: "", sources: [], allowMsgSchedules: false, placement: { cluster: "" }, maxMsgs: -1 },
    { storage: "memory", replicas: 1, maxMsgs: -1 },
  ],
  [
    "Stream",
    { republish: { source: "", destination: "out.>" }, metadata: { empty: "" } },
    { storage: "memory", replicas: 1, republish: { destination: "out.>" }, metadata: { empty: "" } },
  ],
  [
    "Stream",
    { mirror: { name: "B", optStartSeq: 0, filterSubject: "b.*", externalApiPrefix: "" }, allowMsgSchedules: false },
    { storage: "memory", replicas: 1, mirror: { name: "B", filterSubject: "b.*" } },
  ],
  [
    "KeyValue",
    { bucket: "b", sources: [{ name: "a", optStartTime: "", subjectTransforms: [{ source: "$KV.a.>", dest: "" }] }] },
    { bucket: "b", replicas: 1, sources: [{ name: "a", subjectTransforms: [{ source: "$KV.a.>" }] }] },
  ],
  ["Stream", { allowMsgSchedules: true }, { storage: "memory", replicas: 1, allowMsgSchedules: true }],
  ["Consumer", { streamName: "S", optStartSeq: 7, maxWaiting: 0 }, { streamName: "S", ackPolicy: "none" }],
  ["Consumer", ACKED, { ...ACKED, ackWait: "1ns" }],
  ["Consumer", { ...ACKED, ackWait: "" }, ACKED],
  ["Consumer", { ...ACKED, backoff: ["1s"] }, { ...ACKED, backoff: ["1s"] }],
  [
    "KeyValue",
    { bucket: "b", history: 0, limitMarkerTtl: 90e9 },
    { bucket: "b", replicas: 1, limitMarkerTtl: "1m30s" },
  ],
  ["ObjectStore", { bucket: "b", compression: true }, { bucket: "b", replicas: 1, compression: true }],
])("a %s with %j gets %j", async (kind, spec, expected) => {
  expect((await convert(nack(kind, spec))).resources[0].spec).toEqual({ deletionPolicy: "Delete", ...expected });
});

test("a source in another JetStream domain is pointed to remotes", async () => {
  const { notices } = await convert(nack("Stream", { sources: [{ name: "B", externalApiPrefix: "$JS.hub.API" }] }));
  expect(notices).toEqual([expect.stringMatching(/spec.sources\[0\].externalApiPrefix: .*replace it by remote/)]);
});

test("an export loses what the API server and NACK added, and preventUpdate suspends", async () => {
  const metadata = {
    name: "a",
    namespace: "shop",
    uid: "1",
    resourceVersion: "2",
    finalizers: ["stream.nats.io/finalizer"],
    annotations: { "stream.nats.io/state": "{}" },
  };
  const item = nack("Stream", { preventUpdate: true }, { metadata, status: { observedGeneration: 1 } });
  const { resources, notices } = await convert(`{"apiVersion": "v1", "kind": "List", "items": [${item}]}`);
  expect(resources).toEqual([
    {
      apiVersion: "millrace.dev/v1",
      kind: "Stream",
      metadata: { name: "a", namespace: "shop", annotations: SUSPENDED },
      spec: { storage: "memory", replicas: 1, deletionPolicy: "Delete" },
    },
  ]);
  expect(notices).toEqual([expect.stringContaining("nothing is created")]);
});

test.each([
  "metadata: { name: a, labels: &shared { storage: file } }\nspec: { <<: *shared, maxAge: '' }",
  "metadata: { name: a }\nspec: { <<: { storage: file, maxAge: '' } }",
  "metadata:\n  name: a\n  annotations:\nspec:\n  storage: file\n  replicas:\n  preventUpdate: yes",
])("merges and empty values count as they do to Kubernetes: %j", async (body) => {
  const { resources } = await convert(`apiVersion: ${NACK}\nkind: Stream\n${body}\n`);
  expect(resources[0].spec).toEqual({ storage: "file", replicas: 1, deletionPolicy: "Delete" });
  expect(resources[0].metadata.annotations).toEqual(body.includes("preventUpdate") ? SUSPENDED : undefined);
});

test.each([
  [nack("Stream", { mirror: { name: "B" }, firstSequence: 4 }), "in.yaml:1: spec.firstSequence: cannot be set"],
  [nack("Stream", { maxAge: "soon" }), "spec.maxAge: must be a duration"],
  [nack("Stream", { preventDelete: "true" }), "spec.preventDelete"],
  [nack("Stream", { maxAges: "1h" }), "spec.maxAges: is not a known field"],
  [nack("Stream", undefined), "spec: is required"],
  [nack("Stream", { preventUpdate: true }, { metadata: "a" }), "metadata"],
  [nack("Stream", {}, { apiVersion: "jetstream.nats.io/v2" }), "apiVersion: must be"],
  [nack("StreamTemplate", {}), "kind: must be Stream"],
  ["kind: Other", "no resource of NACK"],
])("%s is refused", async (text, message) => {
  await expect(convert(text)).rejects.toThrow(message);
});

test("a file that has not been converted is told how", async () => {
  await expect(readManifests([await fileOf(MANIFEST)])).rejects.toThrow("millrace convert");
});
