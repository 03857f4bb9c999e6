import fc from "fast-check";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { KINDS } from "../../crds/kinds.ts";
import { importDefinitions, type ImportOptions } from "../../crds/rabbitmq/import.ts";
import { checkResource } from "../../crds/resource-check.ts";
import { channelAt, drain, publish } from "../amqp/rig.ts";
import { launch, ON_ANY_PORT, serving } from "../broker/cli/running.ts";
import { freePorts, LOOPBACK } from "../support/ports.ts";
import { builtProgram } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";

/** What `rabbitmqctl export_definitions` wrote, with one hash replaced. It left out the internal exchange `unrouted`. */
const EXPORT = join(import.meta.dirname, "rabbitmq-3.10-export.json");
const program = builtProgram();

async function imported(content: string | Buffer | object, options?: ImportOptions) {
  const bytes = typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content);
  const { yaml, notices } = await importDefinitions(
    join(await scratchDirectory({ "d.json": bytes }), "d.json"),
    options,
  );
  const resources = parseAllDocuments(yaml, { version: "1.1" }).map((document) => document.toJS());
  for (const one of resources)
    expect(
      checkResource(
        KINDS.find(({ kind }) => kind === one.kind)!,
        one,
      ),
    ).toMatchObject({ ok: true });
  return { yaml, notices, resources, specs: resources.map(({ spec }) => spec) };
}

test("a real export becomes manifests, and all that they lack is named", async () => {
  const { yaml, notices } = await imported(readFileSync(EXPORT));
  expect(yaml).toMatchInlineSnapshot(`
    "apiVersion: millrace.dev/v1
    kind: Exchange
    metadata:
      name: by-region-26784309a3d7
    spec:
      name: By Region
      type: headers
      bindings:
        - source: orders
          routingKey: "#"
    ---
    apiVersion: millrace.dev/v1
    kind: Exchange
    metadata:
      name: orders
    spec:
      type: topic
      alternateExchange: unrouted
    ---
    apiVersion: millrace.dev/v1
    kind: Queue
    metadata:
      name: orders.new
    spec:
      type: classic
      messageTtl: 30s
      maxLength: 100
      deadLetterExchange: ""
      deadLetterRoutingKey: Größe
      bindings:
        - source: orders
          routingKey: new.#
    ---
    apiVersion: millrace.dev/v1
    kind: Queue
    metadata:
      name: gr-e-cf4f0c9bf5b0
    spec:
      name: Größe
      type: quorum
      deliveryLimit: 5
      bindings:
        - source: By Region
          arguments:
            region: eu
            tier: 2
            x-match: all
    ---
    apiVersion: millrace.dev/v1
    kind: Account
    metadata:
      name: billing-eu-0dc3ba2a0844
    spec: {}
    ---
    apiVersion: millrace.dev/v1
    kind: Queue
    metadata:
      name: billing-eu-0dc3ba2a0844-orders-new-c5bd636682bb
    spec:
      account: billing-eu-0dc3ba2a0844
      name: orders.new
      type: classic
    "
  `);
  expect(notices.join("\n")).toMatchInlineSnapshot(`
    "exchange "orders": has alternate-exchange of policy "fallback", so a client that declares it must now pass alternate-exchange = "unrouted".
    exchange "orders": left out expires of policy "fallback", which has no field.
    queue "orders.new": has message-ttl of policy "short", so a client that declares it must now pass x-message-ttl = 30000.
    queue "orders.new": left out ha-mode of policy "short", which has no field.
    queue "log": left out, since its type must be one of classic, quorum (found "stream").
    queue "Größe": left out the argument x-max-in-memory-length, which has no field.
    binding "#" from exchange "orders" to queue "log": left out, since its destination has no resource to list it.
    exchange "orders": passes messages to the exchange "unrouted", which is not imported (an export may lack internal exchanges).
    policy "short": folded into what it matches now, and will not apply to what is declared later.
    policy "fallback": folded into what it matches now, and will not apply to what is declared later.
    vhost "Billing EU": becomes the Account billing-eu-0dc3ba2a0844, which clients must give as their virtual host.
    vhosts[0] (name "/"): left out limits.
    parameters[0] (component "vhost-limits", name "limits", vhost "/"): left out.
    permissions[0] (user "app", vhost "/"): left out; allow the user subjects under $AMQP.CONFIGURE, $AMQP.WRITE and $AMQP.READ.
    permissions[1] (user "guest", vhost "/"): left out; allow the user subjects under $AMQP.CONFIGURE, $AMQP.WRITE and $AMQP.READ.
    users[0] (name "guest"): left out; give an Account users.
    users[1] (name "app"): left out; give an Account users."
  `);
});

test("the command's output serves, and an application declares what it did before", async () => {
  const { code, stdout, stderr } = await launch([program.millrace, "import", "--vhost", "/", EXPORT]).ended;
  expect([code, stderr]).toEqual([0, expect.stringContaining('vhost "Billing EU": left out')]);
  const directory = await scratchDirectory();
  await writeFile(join(directory, "m.yaml"), stdout);
  const [port] = await freePorts(1);
  const flags = ["--amqp_port", String(port), "-sd", join(directory, "data"), "-f", join(directory, "m.yaml")];
  await serving([program.millrace, "serve", ...ON_ANY_PORT, ...flags]);

  const channel = await channelAt(`amqp://${LOOPBACK}:${port}`);
  await channel.assertQueue("Größe", { arguments: { "x-queue-type": "quorum", "x-delivery-limit": 5 } });
  await publish(channel, "orders", "new.book", ["a"], { headers: { region: "eu", tier: 2 } });
  expect([await drain(channel, "orders.new"), await drain(channel, "Größe")]).toEqual([["a"], ["a"]]);
});

test("CRLF and a byte-order mark change nothing", async () => {
  const text = readFileSync(EXPORT, "utf8");
  expect(text).toContain("\n");
  expect(await imported(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toEqual(await imported(text));
});

test.each<[string | Buffer, RegExp]>([
  [" \n", /d.json: the file is empty/],
  ['{"queues": [', /not valid JSON: Unexpected end/],
  ['{"users": [{"password_hash": secret}]}', /not valid JSON: Unexpected token 's'$/],
  ["[]", /not a RabbitMQ definitions file/],
  ['{"kind": "Queue"}', /not a RabbitMQ definitions file/],
  ['{"queues": [{"durable": true}]}', /queues\[0\].name: is required/],
  ['{"queues": {}}', /queues: must be a list/],
  [Buffer.from('\uFEFF{"queues": []}', "utf16le"), /not UTF-8/],
])("the file %j is refused with its cause", async (content, cause) => {
  await expect(imported(content)).rejects.toThrow(cause);
});

test("a wrong option is refused", async () => {
  const file = { queues: [{ name: "q" }] };
  await expect(imported(file, { vhost: "x" })).rejects.toThrow('there is no vhost "x", only ["/"]');
  await expect(imported(file, { cluster: "A" })).rejects.toThrow("--cluster must be");
});

test("what cannot be held is left out piece by piece", async () => {
  const { specs, notices } = await imported({
    exchanges: [
      { name: "hash", type: "x-consistent-hash" },
      { name: "late", type: "x-delayed-message", arguments: { "x-delayed-type": "topic" } },
    ],
    queues: [
      { name: "q", durable: false, auto_delete: true, arguments: { "x-message-ttl": -1, "x-max-length": 3 } },
      { name: "q" },
    ],
    bindings: [
      { source: "hash", destination: "q", destination_type: "queue" },
      { source: "amq.match", destination: "q", destination_type: "queue", arguments: { a: null } },
      { source: "amq.topic", destination: "q", destination_type: "queue", routing_key: "on", arguments: [] },
    ],
    policies: [{ name: "p", pattern: "\\Aq", definition: { "max-length": 1 } }],
    novelties: { a: 1 },
  });
  expect(specs).toEqual([
    { type: "topic", delayed: true },
    {
      type: "classic",
      durable: false,
      autoDelete: true,
      maxLength: 3,
      bindings: [{ source: "amq.topic", routingKey: "on" }],
    },
  ]);
  expect(notices).toEqual(
    [
      /^exchange "hash": left out, since its type/,
      /^queue "q": left out the argument x-message-ttl/,
      /^queue "q": is temporary/,
      /^queue "q": left out a second definition/,
      /from exchange "hash".*left out with its source/,
      /from exchange "amq.match".*left out, because of its arguments.a/,
      /^policy "p": left out, since its pattern/,
      /^novelties: left out/,
    ].map((notice) => expect.stringMatching(notice)),
  );
});

test("any names give valid, distinct resources that keep the real ones", async () => {
  const name = fc.oneof(
    fc.string({ unit: "grapheme", minLength: 1, maxLength: 8 }),
    fc.constantFrom("a", "A", "a.b", "a_b", "yes", "1", "x".repeat(255)),
  );
  const queues = fc.uniqueArray(fc.record({ name, vhost: fc.constantFrom("/", "a", "A") }), {
    selector: (one) => JSON.stringify(one),
  });
  await fc.assert(
    fc.asyncProperty(queues, async (given) => {
      const made = (await imported({ queues: given })).resources.filter(({ kind }) => kind === "Queue");
      expect(new Set(made.map(({ metadata }) => metadata.name)).size).toBe(given.length);
      expect(made.map(({ spec, metadata }): string => spec.name ?? metadata.name).sort()).toEqual(
        given.map((one) => one.name).sort(),
      );
    }),
    { numRuns: 25, seed: 1 },
  );
  const [{ metadata }] = (await imported({ queues: [{ name: "A" }] })).resources;
  const { resources } = await imported({ queues: [{ name: "A" }, { name: metadata.name }] });
  expect(resources[1]).toMatchObject({ spec: { name: metadata.name } });
  expect(resources[1].metadata.name).not.toBe(metadata.name);
});
