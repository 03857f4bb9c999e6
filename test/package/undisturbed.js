// An application that uses every port of an embedded broker. installed.test.ts runs it beside the installed package.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { once } from "node:events";
import { get } from "node:http";
import { connect as dial } from "node:net";
import { cachedDataVersionTag } from "node:v8";
import { jetstream } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { hashSync } from "bcryptjs";

const processSettings = () => ({
  listeners: process.eventNames().map((name) => [name, process.listenerCount(name)]),
  // A failure should not print the values.
  environment: hash("sha256", JSON.stringify(process.env)),
  globals: Object.getOwnPropertyNames(globalThis).filter((name) => !name.startsWith("__zod")),
  v8Flags: cachedDataVersionTag(),
  others: [process.cwd(), process.title, process.exitCode, Buffer.poolSize, Error.stackTraceLimit],
});

const before = processSettings();
const millrace = await import("millrace");
assert.deepEqual(Object.keys(millrace), ["startBroker"]);
const broker = await millrace.startBroker({
  amqp: true,
  admin: true,
  manifests: ["node_modules/millrace/examples/courses.yaml"],
  // A hash is checked in a worker thread, which has to end too.
  config: { authorization: { user: "app", password: hashSync("secret", 4) }, websocket: { port: -1, no_tls: true } },
});

// These stay open, for the broker to close.
const client = await connect({ servers: broker.url, user: "app", pass: "secret", reconnect: false });
assert.equal((await jetstream(client).publish("COURSES.created")).seq, 1);
for (const url of [broker.amqpUrl, broker.adminUrl, broker.websocketUrl]) {
  const { hostname, port } = new URL(url);
  await once(dial(Number(port), hostname).resume(), "connect");
}
const [metrics] = await once(get(`${broker.adminUrl}/metrics`), "response");
assert.equal(metrics.resume().statusCode, 200);

assert.deepEqual(processSettings(), before);
await broker.stop();
