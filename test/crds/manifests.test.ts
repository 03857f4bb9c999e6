import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { settleConsumer } from "../../broker/model/consumer-rules.ts";
import { settleStream } from "../../broker/model/stream-rules.ts";
import { CONSUMER, consumerDraft } from "../../crds/consumer.ts";
import { jsonSchemaOf } from "../../crds/definition.ts";
import { ManifestError, readManifests } from "../../crds/manifests.ts";
import { STREAM } from "../../crds/stream.ts";
import { WRONG_RESOURCES } from "./wrong-resources.ts";

const COURSES = join(import.meta.dirname, "../../examples/courses.yaml");
const YEAR_NS = 365n * 86_400n * 10n ** 9n;

let directory: string;
beforeAll(async () => void (directory = await mkdtemp(join(tmpdir(), "millrace-manifests-"))));
afterAll(() => rm(directory, { recursive: true }));

async function read(content: string | Buffer) {
  await writeFile(join(directory, "m.yaml"), content);
  return readManifests([join(directory, "m.yaml")]);
}

async function drafts(content: string | Buffer) {
  return (await read(content)).desired.map(({ draft }) => draft);
}

async function complaint(content: string | Buffer): Promise<string> {
  const error = await read(content).catch((refusal: Error) => refusal);
  expect(error).toBeInstanceOf(ManifestError);
  return (error as Error).message.replaceAll(`${directory}/`, "");
}

/** `spec` is on line 5. */
function manifest(kind: string, spec: object, name = "it"): string {
  return stringify({ apiVersion: "millrace.dev/v1", kind, metadata: { name }, spec });
}

test("the main example asks for a stream and two consumers, with a year that is exact", async () => {
  const { desired, notices } = await readManifests([COURSES]);
  expect(notices).toEqual([]);
  expect(desired).toMatchObject([
    { origin: `${COURSES}:2`, draft: { name: "COURSES", maxAgeNs: YEAR_NS, duplicateWindowNs: 120e9, replicas: 3 } },
    {
      stream: "COURSES",
      draft: { name: "billing", durable: true, ackPolicy: "explicit", filters: ["COURSES.created"] },
    },
    {
      stream: "COURSES",
      draft: { name: "beijing-region", headersOnly: true, deliverSubject: "beijing.course.created" },
    },
  ]);
});

describe("every setting of the model can be reached from a spec", () => {
  /** A value other than the default for each field, whether or not the brokers would take them together. */
  function everything(schema: any): any {
    if (schema.enum) return schema.enum.at(-1);
    if (schema.items) return [everything(schema.items)];
    if (schema.properties) {
      return Object.fromEntries(Object.entries(schema.properties).map(([name, own]) => [name, everything(own)]));
    }
    return { object: { key: "value" }, boolean: true, string: "1s" }[schema.type as string] ?? 2;
  }

  test("of a Stream", () => {
    const spec = everything(jsonSchemaOf(STREAM.spec));
    const draft = { ...STREAM.draft(spec, "it"), ...STREAM.draft({ ...spec, mirror: undefined }, "it") };
    const optional = ["placement", "subjectTransform", "republish", "mirror", "sources", "allowSchedules"];
    const settings = [...Object.keys(settleStream({ name: "S" }, false)), ...optional];
    expect(Object.keys(draft).sort()).toEqual(settings.sort());
  });

  test("of a Consumer", () => {
    const draft = consumerDraft(everything(jsonSchemaOf(CONSUMER.spec)), "it");
    const settings = Object.keys(settleConsumer({ name: "C" }, settleStream({ name: "S" }, false), false));
    expect(Object.keys(draft).sort()).toEqual(settings.sort());
  });
});

test.each([
  [{ maxAge: "1.5d" }, { maxAgeNs: 129_600e9 }],
  [{ maxAge: "1w2h30m500ms" }, { maxAgeNs: 613_800.5e9 }],
  [{ maxAge: "0" }, { maxAgeNs: 0 }],
  [{ maxBytes: "1.5Ki" }, { maxBytes: 1536 }],
  [{ maxBytes: "2G" }, { maxBytes: 2e9 }],
  [{ maxBytes: "77" }, { maxBytes: 77 }],
])("%j is %j", async (spec, draft) => {
  expect(await drafts(manifest("Stream", spec))).toMatchObject([draft]);
});

describe("a file reads the same", () => {
  test.each<[string, (text: string) => string]>([
    ["with CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["with CR alone, after a comment", (text) => `# note\n${text}`.replaceAll("\n", "\r")],
    ["with a byte order mark", (text) => `\uFEFF${text}`],
    ["with empty documents", (text) => `---\n# nothing\n---\n${text}---\n---\n`],
    ["with tabs after the colons", (text) => text.replaceAll(": ", ":\t")],
    ["with comments", (text) => text.replaceAll("\n", " # note\n  # more\n")],
    [
      "joined from files that each have a byte order mark",
      (text) => `\uFEFF${text.replaceAll("---\n", "---\n\uFEFF")}`,
    ],
    ["with yes for true", (text) => text.replaceAll("true", "yes")],
    ["with a field that has no value", (text) => text.replace("spec:\n", "spec:\n  description:\n")],
  ])("%s", async (_, resave) => {
    const clean = await readFile(COURSES, "utf8");
    expect(await drafts(resave(clean))).toEqual(await drafts(clean));
  });

  test.each<[string, (item: object) => object]>([
    ["in a List", (item) => ({ kind: "List", items: [item] })],
    [
      "in Lists that nest or are empty",
      (item) => ({ kind: "List", items: [{ kind: "List", items: [item, null] }, { kind: "List" }] }),
    ],
    [
      "in the API server's StreamList",
      (item) => ({ apiVersion: "millrace.dev/v1", kind: "StreamList", items: [item] }),
    ],
  ])("%s", async (_, wrap) => {
    const clean = manifest("Stream", { maxMsgs: 5 });
    expect(await read(stringify(wrap(parse(clean))))).toMatchObject({
      desired: [{ draft: { maxMessages: 5 } }],
      notices: [],
    });
  });

  test("as the JSON List that kubectl prints", async () => {
    const item = { apiVersion: "millrace.dev/v1", kind: "Stream", metadata: { name: "it", uid: "1" }, status: {} };
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: [item] }, null, "\t");
    expect(await drafts(list)).toEqual(await drafts(manifest("Stream", {})));
  });
});

test("a time without quotes stays text", async () => {
  const text = `${manifest("Consumer", { streamName: "S" })}  pauseUntil: 2030-01-31T12:00:00+01:00\n`;
  expect(await drafts(text)).toMatchObject([{ pauseUntil: "2030-01-31T12:00:00+01:00" }]);
});

test("a directory gives its manifests, with streams before consumers", async () => {
  const folder = join(directory, "folder");
  await mkdir(folder);
  await expect(readManifests([folder])).rejects.toThrow("has no .yaml");
  await writeFile(join(folder, "a.YML"), manifest("Consumer", { streamName: "it" }));
  await writeFile(join(folder, "b.yaml"), manifest("Stream", {}));
  await writeFile(join(folder, "._b.yaml"), "\0");
  await writeFile(join(folder, "README.md"), "text");
  expect((await readManifests([folder])).desired.map(({ kind }) => kind)).toEqual(["stream", "consumer"]);
});

test.each([
  ["Account", {}, "m.yaml:2: kind: an Account needs the operator"],
  ["KeyValue", { account: "shop" }, "m.yaml:6: spec.account: an account needs the operator"],
  ["Consumer", { account: "shop", streamName: "S" }, "m.yaml:6: spec.account: an account needs the operator"],
])("a %s with %j is refused rather than put in the default account", async (kind, spec, message) => {
  expect(await complaint(manifest(kind, spec))).toContain(message);
});

test("what is not acted on is pointed out", async () => {
  const { desired, notices } = await read(
    [
      "apiVersion: v1\nkind: Namespace\n",
      manifest("BrokerCluster", {}),
      manifest("Consumer", { streamName: "S", ackWait: "5s", backoff: ["1s"] }),
    ].join("---\n"),
  );
  expect(desired).toHaveLength(1);
  expect(notices).toEqual([
    expect.stringMatching(/m.yaml:1: skipped a "Namespace"/),
    expect.stringMatching(/m.yaml:4: skipped the BrokerCluster it/),
    expect.stringMatching(/m.yaml:10: ackWait has no effect/),
  ]);
  expect((await read("# empty\n")).notices).toEqual([expect.stringContaining("nothing to apply")]);
});

describe("a wrong manifest is refused", () => {
  test.each(WRONG_RESOURCES)("a %s with %j, naming %s", async (kind, spec, field) => {
    expect((await complaint(manifest(kind, spec))).split(": ").slice(0, 2)).toEqual([
      expect.stringMatching(/^m\.yaml:\d+$/),
      field,
    ]);
  });

  test("with every mistake on its own line", async () => {
    const text = [manifest("Stream", { subjects: ["a", "b c"], maxage: "1h" }), manifest("Consumer", {})].join("---\n");
    expect((await complaint(text)).split("\n")).toEqual([
      expect.stringMatching(/^m.yaml:8: spec.subjects\[1\]: must be a subject.*\(found "b c"\)$/),
      "m.yaml:9: spec.maxage: is not a known field; write maxAge",
      "m.yaml:15: spec.streamName: is required",
    ]);
  });

  test("with the spelling of a field that was written as the API or the commands have it", async () => {
    const text = manifest("Stream", { max_bytes: 1, "max-age": "1h", colour: "red", placement: { Tags: ["a"] } });
    expect((await complaint(text)).match(/spec\b.*/g)?.sort()).toEqual(
      [
        "spec.colour: is not a known field",
        'spec["max-age"]: is not a known field; write maxAge',
        "spec.max_bytes: is not a known field; write maxBytes",
        "spec.placement.Tags: is not a known field; write tags",
      ].sort(),
    );
  });

  test.each([
    ["tabs for indentation", "metadata:\n\tname: it\n", /^m.yaml:2: not valid YAML: Tabs/],
    ["a repeated key", `${manifest("Stream", { replicas: 1 })}  replicas: 3\n`, /^m.yaml:7: not valid YAML: .*unique/],
    [
      "a bare wildcard",
      `${manifest("Stream", { replicas: 1 })}  subjects: [*.a]\n`,
      /^m.yaml:\d: not valid YAML: .*alias/,
    ],
    ["UTF-16", Buffer.from(`\uFEFF${manifest("Stream", {})}`, "utf16le"), /^m.yaml: .*save it as UTF-8/],
    ["plain text", "hello\n", /^m.yaml:1: expected a resource/],
    ["no kind", "apiVersion: millrace.dev/v1\n", /^m.yaml:1: kind: is required/],
    ["a kind in lower case", manifest("stream", {}), /^m.yaml:2: kind: must be one of Stream/],
    ["NACK's API", "apiVersion: jetstream.nats.io/v1beta2\nkind: Stream\n", /^m.yaml:1: apiVersion: must be millrace/],
    ["a name in capitals", manifest("Stream", {}, "ORDERS"), /^m.yaml:4: metadata.name: must be lower-case/],
    ["a name with a dot", manifest("Stream", {}, "a.b"), /^m.yaml:4: metadata.name: .*set spec.name/],
    ["an age that clients cannot read", manifest("Stream", { maxAge: "300y" }), /^m.yaml:6: spec.maxAge: .*292y/],
    ["what the broker would refuse", manifest("Stream", { subjects: ["a.*", "a.b"] }), /^m.yaml:5: spec: .*overlaps/],
    [
      "two consumers of a work queue that take the same messages",
      [
        manifest("Stream", { retention: "workqueue" }),
        ...["a", "b"].map((name) => manifest("Consumer", { streamName: "it", filterSubject: "it" }, name)),
      ].join("---\n"),
      /^m.yaml:20: spec: .*not unique/,
    ],
    [
      "one stream twice",
      `${manifest("KeyValue", {})}---\n${manifest("Stream", { name: "KV_it" })}`,
      /^m.yaml:7: .*stream KV_it is also defined at m.yaml:1$/,
    ],
  ])("%s", async (_, content, message) => {
    expect(await complaint(content)).toMatch(message);
  });

  test.each([
    [{ maxMsgs: "10" }, 'maxMsgs: must be a number, without quotes (found "10")'],
    [{ maxMsgs: "many" }, 'maxMsgs: must be a number (found "many")'],
    [{ sealed: "true" }, 'sealed: must be true or false, without quotes (found "true")'],
    [{ description: 2024 }, "description: must be text; put it in quotes (found 2024)"],
    [{ subjects: "a,b" }, 'subjects: must be a list, such as [a, b] (found "a,b")'],
    [{ maxBytes: "-1" }, 'maxBytes: must be -1 without quotes (found "-1")'],
    [{ maxBytes: "1GB" }, 'maxBytes: must be written 1G for powers of 1000, or 1Gi for powers of 1024 (found "1GB")'],
    [{ maxBytes: "1g" }, 'maxBytes: must be written 1G for powers of 1000, or 1Gi for powers of 1024 (found "1g")'],
    [{ maxBytes: "8K" }, 'maxBytes: must be written 8k for powers of 1000, or 8Ki for powers of 1024 (found "8K")'],
    [{ maxBytes: "1.5 GiB" }, 'maxBytes: must be written 1.5Gi for powers of 1024 (found "1.5 GiB")'],
  ])("%j, which Kubernetes would refuse too, with the way to write it", async (spec, message) => {
    expect(await complaint(manifest("Stream", spec).replaceAll("\n", "\r\n"))).toBe(`m.yaml:6: spec.${message}`);
  });

  test("inside a List, at its own line", async () => {
    const text = stringify({ kind: "List", items: [parse(manifest("Stream", { maxAge: 60 }))] });
    expect(await complaint(text)).toMatch(/^m.yaml:8: spec.maxAge: must be a duration/);
    expect(await complaint("kind: List\nitems: {}\n")).toBe("m.yaml:2: items: must be a list of resources");
  });

  test("a file that is not there", async () => {
    await expect(readManifests([join(directory, "absent")])).rejects.toThrow("absent: no such file or directory");
  });
});
