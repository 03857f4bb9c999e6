import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Address } from "../../../broker/model/address.ts";
import { eventually, startTestBroker, type TestBroker } from "../../support/brokers.ts";
import { RawClient } from "../../support/raw-client.ts";

let shared: TestBroker;
let address: Address;

beforeAll(async () => {
  shared = await startTestBroker({ streams: false, shared: true });
  address = shared.broker.clientAddress;
});
afterAll(() => shared.close());

describe("INFO", () => {
  test("has what clients depend on", async () => {
    const { info } = await RawClient.open(address);
    expect(info).toMatchObject({ ...address, version: "2.14.5", proto: 1, headers: true, max_payload: 1_048_576 });
    expect(info).toMatchObject({ server_id: shared.broker.id, server_name: shared.broker.id, client_ip: "127.0.0.1" });
    for (const absent of ["jetstream", "auth_required", "connect_urls"]) expect(info).not.toHaveProperty(absent);
  });

  test("follows the first PONG of a client that takes one at any time, and of no other", async () => {
    const modern = await RawClient.connect(address, { protocol: 1 });
    expect(await modern.readInfo()).toMatchObject({ connect_info: true, remote_account: "$G" });
    expect(await (await RawClient.connect(address)).exchange()).toBe("");
  });
});

describe("a conversation", () => {
  const HEADERS = "NATS/1.0\r\nA: b\r\n\r\n";
  const NO_RESPONDERS = { headers: true, no_responders: true };
  const status503 = "HMSG inbox 1 38 38\r\nNATS/1.0 503\r\nNats-Subject: nobody\r\n\r\n\r\n";

  test("without CONNECT is verbose, with +OK ahead of the message", async () => {
    const client = await RawClient.open(address);
    expect(await client.exchange("SUB a 1\r\nPUB a 2\r\nhi\r\nUNSUB 1\r\nPONG\r\n")).toBe(
      "+OK\r\n+OK\r\nMSG a 1 2\r\nhi\r\n+OK\r\n",
    );
  });

  test.each<[string, object, string, string]>([
    ["carries a reply subject", {}, "SUB a.* x\r\nPUB a.b r 1\r\n!\r\n", "MSG a.b x r 1\r\n!\r\n"],
    ["keeps bytes that are not UTF-8", {}, "SUB \xff.> 1\r\nPUB \xff.\xfe 0\r\n\r\n", "MSG \xff.\xfe 1 0\r\n\r\n"],
    ["takes a star inside a token literally", {}, "SUB a*b 1\r\nPUB axb 0\r\n\r\n", ""],
    ["delivers no subject with an empty token", {}, "SUB > 1\r\nPUB a..b 0\r\n\r\n", ""],
    ["ignores a reused sid", {}, "SUB a 1\r\nSUB b 1\r\nUNSUB 9\r\nPUB b 0\r\n\r\n", ""],
    [
      "counts UNSUB's limit from the SUB",
      {},
      `SUB a 1\r\nPUB a 0\r\n\r\nUNSUB 1 2\r\n${"PUB a 0\r\n\r\n".repeat(3)}`,
      "MSG a 1 0\r\n\r\n".repeat(2),
    ],
    ["leaves out the publisher without echo", { echo: false }, "SUB a 1\r\nSUB a q 2\r\nPUB a 0\r\n\r\n", ""],
    [
      "passes headers",
      { headers: true },
      `SUB a 1\r\nHPUB a 18 19\r\n${HEADERS}x\r\n`,
      `HMSG a 1 18 19\r\n${HEADERS}x\r\n`,
    ],
    ["sends empty headers as MSG", { headers: true }, "SUB a 1\r\nHPUB a 0 1\r\nx\r\n", "MSG a 1 1\r\nx\r\n"],
    ["reports no responders", NO_RESPONDERS, "SUB inbox 1\r\nPUB nobody inbox 0\r\n\r\n", status503],
    ["reports them to no queue group", NO_RESPONDERS, "SUB inbox q 1\r\nPUB nobody inbox 0\r\n\r\n", ""],
    ["reports them only on request", { headers: true }, "SUB inbox 1\r\nPUB nobody inbox 0\r\n\r\n", ""],
    [
      "counts no own subscription as a responder without echo",
      { ...NO_RESPONDERS, echo: false },
      "SUB inbox 1\r\nSUB nobody 2\r\nPUB nobody inbox 0\r\n\r\n",
      status503,
    ],
    ["survives an invalid filter", {}, "SUB a..b 1\r\nSUB >.a 2\r\n", "-ERR 'Invalid Subject'\r\n".repeat(2)],
    [
      "delivers a wildcard subject even when pedantic",
      { pedantic: true },
      "SUB a.* 1\r\nPUB a.* 0\r\n\r\n",
      "-ERR 'Invalid Publish Subject'\r\nMSG a.* 1 0\r\n\r\n",
    ],
    [
      "refuses a reply subject that would acknowledge",
      {},
      "SUB a 1\r\nPUB a $JS.ACK.s.c 0\r\n\r\n",
      `-ERR 'Permissions Violation for Publish with Reply of "$JS.ACK.s.c"'\r\n`,
    ],
    [
      "refuses a reply subject that is kept for imports",
      {},
      "SUB a 1\r\nPUB a _R_.b 0\r\n\r\n",
      `-ERR 'Permissions Violation for Publish with Reply of "_R_.b"'\r\n`,
    ],
  ])("%s", async (_promise, options, sent, expected) => {
    const client = await RawClient.connect(address, options);
    expect(await client.exchange(sent)).toBe(expected);
    client.socket.end();
    await client.lastWords();
  });

  test("gives a subscriber without headers the body alone", async () => {
    const plain = await RawClient.connect(address);
    await plain.exchange("SUB mixed 1\r\n");
    await (await RawClient.connect(address, { headers: true })).exchange(`HPUB mixed 18 19\r\n${HEADERS}x\r\n`);
    expect(await plain.exchange()).toBe("MSG mixed 1 1\r\nx\r\n");
  });

  test("is answered after the client has closed its side", async () => {
    const client = await RawClient.connect(address);
    client.socket.end("SUB last 1\r\nPUB last 0\r\n\r\n");
    expect(await client.lastWords()).toBe("MSG last 1 0\r\n\r\n");
  });
});

test.each([
  ["an unknown verb", "HELLO\r\n", "Unknown Protocol Operation"],
  ["an empty line", "\r\n", "Unknown Protocol Operation"],
  ["a payload longer than stated", "PUB a 1\r\nxy\r\n", "Unknown Protocol Operation"],
  ["a size over the limit", "PUB a 1048577\r\n", "Maximum Payload Violation"],
  ["a long control line", `SUB ${"a".repeat(4096)} 1\r\n`, "maximum control line exceeded"],
  ["an unknown protocol", 'CONNECT {"protocol":2}\r\n', "invalid client protocol"],
  ["no_responders without headers", 'CONNECT {"no_responders":true}\r\n', "no responders requires headers support"],
  ["CONNECT that is not JSON", "CONNECT {\r\n", ""],
  ["SUB without a sid", "SUB a\r\n", ""],
  ["a size that is no number", "PUB a x\r\n", ""],
  ["HPUB without headers:true", "HPUB a 0 0\r\n\r\n", ""],
])("%s closes that connection and no other", async (_mistake, sent, error) => {
  const [client, bystander] = await Promise.all([RawClient.connect(address), RawClient.connect(address)]);
  client.send(sent);
  expect(await client.lastWords()).toBe(error && `-ERR '${error}'\r\n`);
  expect(await bystander.exchange()).toBe("");
});

describe("credentials", () => {
  const REFUSAL = "-ERR 'Authorization Violation'\r\n";

  test.each([
    [
      { user: "ann", password: "right" },
      { user: "ann", pass: "right" },
      { user: "ann", pass: "wrong" },
    ],
    [{ token: "right" }, { auth_token: "right" }, { auth_token: "wrong" }],
  ])("%j admit only who knows them", async (credentials, right, wrong) => {
    const { broker } = await startTestBroker({ streams: false, clients: { credentials } });
    const admitted = await RawClient.connect(broker.clientAddress, right);
    expect(admitted.info.auth_required).toBe(true);
    for (const first of [`CONNECT ${JSON.stringify(wrong)}\r\n`, "CONNECT {}\r\n", "PING\r\n", "SUB > 1\r\n"]) {
      const stranger = await RawClient.open(broker.clientAddress);
      stranger.send(first);
      expect(await stranger.lastWords()).toBe(REFUSAL);
    }
  });

  test("must come in time", async () => {
    const { broker } = await startTestBroker({
      streams: false,
      clients: { credentials: { token: "t" }, authTimeoutMs: 20 },
    });
    expect(await (await RawClient.open(broker.clientAddress)).lastWords()).toBe("-ERR 'Authentication Timeout'\r\n");
  });
});

describe("limits", () => {
  test("a client that answers no PING is stale", async () => {
    const { broker } = await startTestBroker({ streams: false, clients: { pingIntervalMs: 10 } });
    expect(await (await RawClient.open(broker.clientAddress)).lastWords()).toBe("-ERR 'Stale Connection'\r\n");
  });

  test("a connection over the limit is refused until another leaves", async () => {
    const server = await startTestBroker({ streams: false, clients: { maxConnections: 1 } });
    const first = await RawClient.connect(server.broker.clientAddress);
    const second = await RawClient.open(server.broker.clientAddress);
    expect(await second.lastWords()).toBe("-ERR 'maximum connections exceeded'\r\n");
    first.socket.end();
    await eventually(async () => expect((await server.monitor("/varz")).connections).toBe(0));
    expect(await (await RawClient.connect(server.broker.clientAddress)).exchange()).toBe("");
  });

  test("a subscription over the limit is refused, and the others go on", async () => {
    const { broker } = await startTestBroker({ streams: false, clients: { maxSubscriptions: 1 } });
    const client = await RawClient.connect(broker.clientAddress);
    expect(await client.exchange("SUB a 1\r\nSUB a 2\r\nPUB a 0\r\n\r\n")).toBe(
      "-ERR 'maximum subscriptions exceeded'\r\nMSG a 1 0\r\n\r\n",
    );
  });

  test.each([
    ["Pending Bytes", { maxPendingBytes: 2 * 1024 * 1024 }],
    ["Write Deadline", { writeDeadlineMs: 50 }],
  ])("a subscriber that stops reading is dropped for its %s, and the publisher goes on", async (limit, clients) => {
    const server = await startTestBroker({ streams: false, clients });
    const stuck = await RawClient.connect(server.broker.clientAddress);
    await stuck.exchange("SUB flood 1\r\n");
    stuck.socket.pause();

    const publisher = await RawClient.connect(server.broker.clientAddress);
    await publisher.exchange(`PUB flood 65536\r\n${"x".repeat(65_536)}\r\n`.repeat(400));
    await eventually(async () => {
      const { connections } = await server.monitor("/connz?state=closed");
      expect(connections).toMatchObject([{ cid: stuck.info.client_id, reason: `Slow Consumer (${limit})` }]);
    });
    expect(await server.monitor("/varz")).toMatchObject({ slow_consumers: 1, connections: 1, subscriptions: 0 });
  });

  test("a subscriber with a backlog gets all of it, in order, once it reads again", async () => {
    const subscriber = await RawClient.connect(address);
    await subscriber.exchange("SUB backlog 1\r\n");
    subscriber.socket.pause();
    const bodies = Array.from({ length: 200 }, (_, number) => String(number).padEnd(65_536));
    const publisher = await RawClient.connect(address);
    await publisher.exchange(bodies.map((body) => `PUB backlog 65536\r\n${body}\r\n`).join(""));
    subscriber.socket.resume();
    const received = await subscriber.exchange();
    expect(received === bodies.map((body) => `MSG backlog 1 65536\r\n${body}\r\n`).join("")).toBe(true);
  });
});

test("tracing logs operations, but no secret, payload or control character", async () => {
  const credentials = { user: "ann", password: "hidden" };
  const server = await startTestBroker({ streams: false, logLevel: "trace", clients: { credentials } });
  const client = await RawClient.connect(server.broker.clientAddress, { user: "ann", pass: "hidden" });
  await client.exchange("SUB foo 1\r\nSUB \x1b[2J 2\r\nPUB foo 6\r\nhidden\r\n");
  const log = server.log.map(({ msg }) => msg).join("\n");
  for (const line of ["<<- [SUB foo 1]", "<<- [SUB \\x1b[2J 2]", "<<- [PUB foo 6]", "->> [MSG foo 1 6]"]) {
    expect(log).toContain(line);
  }
  expect(JSON.stringify(server.log)).not.toContain("hidden");
});
