import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { readManifests } from "../../crds/manifests.ts";
import { REMOTE_LABEL } from "../../crds/remote-secret.ts";
import { scratchDirectory } from "../support/scratch.ts";

const REMOTE = { url: "tls://a:4222", secretName: "login" };

function resource(kind: string, spec: object): object {
  return { apiVersion: "millrace.dev/v1", kind, metadata: { name: "it" }, spec };
}

function secret(contents: object, label = "true"): object {
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "login", labels: { [REMOTE_LABEL]: label } },
    ...contents,
  };
}

async function draftOf(...documents: object[]): Promise<any> {
  const directory = await scratchDirectory({ "m.yaml": documents.map((one) => stringify(one)).join("---\n") });
  return (await readManifests([join(directory, "m.yaml")])).desired[0].draft;
}

test("a Consumer's typed fields join its own metadata", async () => {
  const spec = {
    streamName: "S",
    metadata: { team: "shop" },
    deadLetter: { subject: "dead" },
    nakBackoff: ["500ms", "1d"],
    orderBy: "header:User",
    ignoreDelays: true,
  };
  expect((await draftOf(resource("Consumer", spec))).metadata).toEqual({
    team: "shop",
    "millrace.dead_letter.subject": "dead",
    "millrace.nak_backoff": "500ms,24h0m0s",
    "millrace.order_by": "header:User",
    "millrace.ignore_delays": "true",
  });
});

test("a mirror's subjects and batches wait for its promotion", async () => {
  const spec = { subjects: ["a"], allowAtomicPublish: true };
  const mirror = await draftOf(resource("Stream", { ...spec, mirror: { name: "A" } }));
  expect([mirror.subjects, mirror.allowAtomicBatches]).toEqual([undefined, undefined]);
  expect(await draftOf(resource("Stream", spec))).toMatchObject({ subjects: ["a"], allowAtomicBatches: true });
});

test("a bucket names its origins as buckets, and takes a source's keys for its own", async () => {
  expect((await draftOf(resource("KeyValue", { mirror: { name: "a" } }))).mirror.name).toBe("KV_a");
  const sources = [{ name: "KV_a" }, { name: "it", remote: { url: "nats://b" } }];
  expect((await draftOf(resource("KeyValue", { sources }))).sources).toMatchObject([
    { name: "KV_a", transforms: [{ source: "$KV.a.>", destination: "$KV.it.>" }] },
    { name: "KV_it", transforms: [], external: { apiPrefix: "$JS.origin.API" } },
  ]);
});

test("a bucket's source keeps to its filter when its keys are renamed", async () => {
  const sources = [{ name: "a", filterSubject: "$KV.a.eu.*.>" }];
  expect((await draftOf(resource("KeyValue", { sources }))).sources).toMatchObject([
    { filter: "", transforms: [{ source: "$KV.a.eu.*.>", destination: "$KV.it.eu.{{wildcard(1)}}.>" }] },
  ]);
});

test("each remote gets its own Secret's login and no other", async () => {
  const sources = [
    { name: "A", remote: { ...REMOTE, name: "east", tlsFirst: true } },
    { name: "A", remote: { url: "nats://b", name: "west" } },
  ];
  const login = secret({ data: { NATS_TOKEN: btoa("sesame"), NATS_URL: btoa("nats://c") } });
  expect((await draftOf(resource("Stream", { sources }), login)).metadata).toEqual({
    "millrace.remote.east.url": "tls://a:4222",
    "millrace.remote.east.tls_first": "true",
    "millrace.remote.east.token": "sesame",
    "millrace.remote.west.url": "nats://b",
  });
});

test.each<[object[], string]>([
  [[], "must hold one Secret login"],
  [[secret({ stringData: { NATS_TOKEN: "sesame" } }, "false")], `needs the label ${REMOTE_LABEL}`],
  [[secret({ stringData: { token: "sesame" } })], "has none of the keys NATS_USER"],
  [[secret({ stringData: { NATS_TOKEN: "sesame\n" } })], "NATS_TOKEN of the Secret login has a line break"],
  [[secret({ data: { NATS_TOKEN: "sesame!" } })], "data.NATS_TOKEN"],
  [[secret({ stringData: { NATS_NKEY: "sesame" } })], "nkey must be a user's seed"],
  [[secret({ stringData: { NATS_PASSWORD: "sesame" } })], "user and password go together"],
])("a Secret that cannot serve is refused without being quoted (case %#)", async (secrets, complaint) => {
  const stream = resource("Stream", { mirror: { name: "A", remote: REMOTE } });
  const { message } = await draftOf(stream, ...secrets).catch((error: Error) => error);
  expect(message).toContain(complaint);
  expect(message).not.toContain("sesame");
});
