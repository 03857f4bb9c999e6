import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Endpoint } from "../../../broker/bench/endpoint.ts";
import { runJob, type Job } from "../../../broker/bench/jobs.ts";
import { Session } from "../../../broker/bench/session.ts";
import { Client } from "../../../broker/client/client.ts";
import { startTestBroker, type TestBroker } from "../../support/brokers.ts";
import { LOOPBACK } from "../../support/ports.ts";

const MESSAGES = 300;
const store = { replicas: 1, inMemory: true, maxBytes: 2 ** 24 };
const JOBS = {
  pub: { kind: "pub", store, connections: 1, subjects: 1, messageIds: false },
  "pub from several": { kind: "pub", store, connections: 3, subjects: 10, messageIds: true },
  pull: { kind: "pull", store, live: false },
  "pull live": { kind: "pull", store, live: true },
  kv: { kind: "kv", store, keys: 50 },
  core: { kind: "core", subscribers: 2 },
  request: { kind: "request" },
} satisfies Record<string, Job>;

let broker: TestBroker;
beforeAll(async () => void (broker = await startTestBroker({ shared: true })));
afterAll(() => broker.close());

/** Takes a whole MSG, and gives what is to be sent in its place. */
type Fault = (frame: string) => string;

/** Stands before the broker, and spoils the fifth message that matches. */
async function spoiling(victims: RegExp, fault: Fault): Promise<string> {
  let matches = 0;
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ ...broker.broker.clientAddress, noDelay: true });
    let text = "";
    client.pipe(upstream).on("error", () => client.destroy());
    client.on("error", () => upstream.destroy());
    upstream.setEncoding("latin1").on("data", (chunk: string) => {
      text += chunk;
      for (let lineEnd; (lineEnd = text.indexOf("\r\n")) !== -1;) {
        const size = /^H?MSG .* (\d+)$/.exec(text.slice(0, lineEnd))?.[1];
        const end = lineEnd + 2 + (size ? Number(size) + 2 : 0);
        if (end > text.length) break;
        const frame = text.slice(0, end);
        text = text.slice(end);
        client.write(size && victims.test(frame) && ++matches === 5 ? fault(frame) : frame, "latin1");
      }
    });
  }).listen(0, LOOPBACK);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
}

async function run(job: Job, server: string, { timeoutMs = 30_000, bodyBytes = 128, messages = MESSAGES } = {}) {
  const client = await Client.connect({ server: broker.url, timeoutMs: 30_000 });
  const session = new Session(client, () => new Endpoint({ server, timeoutMs }));
  const traffic = { bodyBytes, inFlight: 32, messages };
  try {
    return await runJob(job, { session, traffic, bounds: { warmUpMs: 0, durationMs: Infinity }, onStep() {} });
  } finally {
    await session.clear();
    await client.close();
  }
}

const ACK = /"seq"/;
const BODY = /\r\n\d{12}[\w+/]+\r\n$/;
const DELIVERY = /\$JS\.ACK/;
const ECHO = /^MSG _INBOX/;

const twice: Fault = (frame) => frame + frame;
const lost: Fault = () => "";
const lastByteChanged: Fault = (frame) => `${frame.slice(0, -3)}!\r\n`;
const otherNumber: Fault = (frame) => frame.replace(/\r\n0(?=\d{11})/, "\r\n1");

test.each(Object.entries(JOBS))("%s counts every message when nothing is spoiled", async (name, job) => {
  const results = await run(job, await spoiling(ACK, (frame) => frame));
  const counts = { kv: [MESSAGES, MESSAGES], core: [2 * MESSAGES] }[name] ?? [MESSAGES];
  expect(results.map(({ messages }) => messages)).toEqual(counts);
});

test.each<[keyof typeof JOBS, string, RegExp, Fault, RegExp]>([
  ["pub", "a repeated ack", ACK, twice, /came twice/],
  ["pub", "a wrong sequence", ACK, (frame) => frame.replace('"seq":5', '"seq":6'), /Message 5 got a wrong reply/],
  ["pub", "another stream's ack", ACK, (frame) => frame.replace("BENCH", "OTHER"), /Message 5 got a wrong reply/],
  ["pub", "an ack that is no JSON", ACK, lastByteChanged, /Message 5 got a wrong reply/],
  ["pub", "an error of the protocol", ACK, () => "-ERR 'Stale Connection'\r\n", /Stale Connection/],
  ["pub", "a status", ACK, () => "HMSG a 0 16 16\r\nNATS/1.0 503\r\n\r\n\r\n", /NATS\/1.0 503/],
  ["pub from several", "a sequence given twice", ACK, (frame) => frame.replace(/\d\}/, "1}"), /wrong reply/],
  ["pull", "a repeated delivery", DELIVERY, twice, /Delivery 6 is damaged, repeated or out of turn/],
  ["pull", "a missing delivery", DELIVERY, lost, /Delivery 5 is/],
  ["pull live", "a damaged body", DELIVERY, lastByteChanged, /Delivery 5 is/],
  ["kv", "another key's value", BODY, otherNumber, /Message 5 got a wrong reply/],
  ["core", "a repeated message", BODY, twice, /Delivery \d is/],
  ["core", "a missing message", BODY, lost, /Delivery \d is/],
  ["request", "a damaged reply", ECHO, lastByteChanged, /Message 5 got a wrong reply/],
])("%s fails on %s", async (name, _, victims, fault, complaint) => {
  await expect(run(JOBS[name], await spoiling(victims, fault))).rejects.toThrow(complaint);
});

test("a missing ack is named once the broker has fallen silent", async () => {
  const running = run(JOBS.pub, await spoiling(ACK, lost), { timeoutMs: 1500 });
  await expect(running).rejects.toThrow("in vain for the reply to message 5");
});

test("bodies that are larger than the read buffer are checked to their last byte", async () => {
  const large = { bodyBytes: 100_000, messages: 8 };
  expect(await run(JOBS.request, broker.url, large)).toMatchObject([{ messages: 8 }]);
  await expect(run(JOBS.request, await spoiling(ECHO, lastByteChanged), large)).rejects.toThrow("wrong reply");
});
