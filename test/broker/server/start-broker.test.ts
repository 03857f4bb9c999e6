import { describe, expect, test } from "vitest";
import { formatAddress } from "../../../broker/model/address.ts";
import { StartupError } from "../../../broker/model/errors.ts";
import {
  eventually,
  freeAddresses,
  startTestBroker,
  startTestCluster,
  TestBroker,
  type BrokerOptions,
} from "../../support/brokers.ts";
import { RawClient } from "../../support/raw-client.ts";

const clientUrl = ({ broker }: TestBroker) => formatAddress(broker.clientAddress);

describe("starting and stopping", () => {
  test.each(["clients", "cluster", "websocket"])("a %s port in use ends the start and frees the rest", async (key) => {
    const taken = (await startTestBroker({ streams: false })).broker.clientAddress;
    const [admin] = await freeAddresses(1);
    const second = await TestBroker.prepare({ streams: false, [key]: { listen: taken } });
    second.config.admin = { listen: admin };
    const error = await second.start().catch((failure: unknown) => failure);
    expect(error).toBeInstanceOf(StartupError);
    expect((error as Error).message).toMatch(
      /^Error listening on port 127.0.0.1:\d+ for .*: the port is already in use.$/,
    );
    await expect(fetch(`http://${formatAddress(admin)}/healthz`)).rejects.toThrow("fetch failed");
  });

  test("clients are served while no route answers", async () => {
    const { broker } = await startTestBroker({ streams: false, cluster: { routes: await freeAddresses(2) } });
    const client = await RawClient.connect(broker.clientAddress);
    expect(await client.exchange("SUB a 1\r\nPUB a 0\r\n\r\n")).toBe("MSG a 1 0\r\n\r\n");
  });

  test("the official client comes back after a restart, with its subscriptions", async () => {
    const server = await startTestBroker({ streams: false });
    const responder = await server.connect();
    responder.subscribe("time", { callback: (_error, message) => void message.respond("noon") });
    await server.restart();
    const requester = await server.connect();
    await eventually(async () => expect((await requester.request("time")).string()).toBe("noon"));
  });
});

describe("connect_urls", () => {
  test("follow the brokers as they come and go, under their advertised names", async () => {
    const seed = await startTestBroker({ streams: false, cluster: {} });
    const client = await RawClient.connect(seed.broker.clientAddress, { protocol: 1 });
    expect(await client.readInfo()).not.toHaveProperty("connect_urls");
    const connection = await seed.connect();

    const other = await startTestBroker({
      streams: false,
      cluster: { routes: [seed.broker.clusterAddress!] },
      clients: { advertise: { host: "other.test", port: 0 } },
    });
    const advertised = `other.test:${other.broker.clientAddress.port}`;
    await eventually(() => expect(connection.info?.connect_urls).toEqual([clientUrl(seed), advertised]));
    expect((await RawClient.open(other.broker.clientAddress)).info.host).toBe("other.test");
    await other.stop();
    await eventually(() => expect(connection.info?.connect_urls).toEqual([clientUrl(seed)]));
  });

  test("come in one INFO when a broker joins, however many listeners it opens", async () => {
    const seed = await startTestBroker({ streams: false, cluster: {} });
    const client = await RawClient.connect(seed.broker.clientAddress, { protocol: 1 });
    await client.readInfo();
    const cluster = { routes: [seed.broker.clusterAddress!] };
    const other = await startTestBroker({ streams: false, websocket: {}, cluster });
    expect((await client.readInfo()).connect_urls).toEqual([clientUrl(seed), clientUrl(other)].sort());
    expect(await client.exchange()).toBe("");
  });

  test("are left out on request", async () => {
    const { brokers } = await startTestCluster(2, { streams: false, cluster: { advertiseToClients: false } });
    expect((await RawClient.open(brokers[0].broker.clientAddress)).info).not.toHaveProperty("connect_urls");
  });
});

describe("lame-duck mode", () => {
  test("points clients at the other brokers, serves them meanwhile, and ends when they have left", async () => {
    const options: BrokerOptions = { streams: false, clients: { lameDuckGraceMs: 600_000 } };
    const [leaving, staying] = (await startTestCluster(2, options)).brokers;
    const client = await RawClient.connect(leaving.broker.clientAddress, { protocol: 1 });
    const elsewhere = await staying.connect();
    await eventually(async () => expect((await leaving.monitor("/varz")).connect_urls).toHaveLength(2));
    await client.exchange();

    leaving.broker.lameDuck();
    expect(await client.readInfo()).toMatchObject({ ldm: true, connect_urls: [clientUrl(staying)] });
    await eventually(() => expect(elsewhere.info?.connect_urls).toEqual([clientUrl(staying)]));
    await expect(RawClient.open(leaving.broker.clientAddress)).rejects.toThrow("ECONNREFUSED");
    expect(await client.exchange("SUB a 1\r\nPUB a 0\r\n\r\n")).toBe("MSG a 1 0\r\n\r\n");
    client.socket.end();
    await leaving.broker.stopped;
  });

  test("disconnects the clients that stay", async () => {
    const { broker } = await startTestBroker({
      streams: false,
      clients: { lameDuckGraceMs: 10, lameDuckDurationMs: 40 },
    });
    const clients = await Promise.all([1, 2, 3].map(() => RawClient.connect(broker.clientAddress)));
    broker.lameDuck();
    await broker.stopped;
    expect(await Promise.all(clients.map((client) => client.lastWords()))).toEqual(["", "", ""]);
  });
});

describe("a reload", () => {
  test("reaches open connections with limits, mappings and tracing", async () => {
    const server = await startTestBroker({ streams: false });
    const { broker, config } = server;
    const client = await RawClient.connect(broker.clientAddress, { protocol: 1 });
    await client.readInfo();
    broker.reload({
      ...config,
      logLevel: "trace",
      clients: { ...config.clients, maxPayloadBytes: 4 },
      mappings: [{ source: "old", destinations: [{ subject: "new", weight: 100 }] }],
    });
    expect((await client.readInfo()).max_payload).toBe(4);
    client.send("SUB new 1\r\nPUB old 0\r\n\r\nPUB old 5\r\n");
    expect(await client.lastWords()).toBe("MSG new 1 0\r\n\r\n-ERR 'Maximum Payload Violation'\r\n");
    expect(JSON.stringify(server.log)).toContain("[SUB new 1]");
  });

  test("disconnects only the clients whose credentials no longer hold", async () => {
    const { broker, config } = await startTestBroker({ streams: false });
    const prepared = await RawClient.connect(broker.clientAddress, { auth_token: "new" });
    const anonymous = await RawClient.connect(broker.clientAddress);
    broker.reload({ ...config, clients: { ...config.clients, credentials: { token: "new" } } });
    expect(await anonymous.lastWords()).toBe("-ERR 'Authorization Violation'\r\n");
    expect(await prepared.exchange()).toBe("");
  });

  test("dials new routes", async () => {
    const first = await startTestBroker({ streams: false, cluster: {} });
    const { broker, config } = await startTestBroker({ streams: false, cluster: {} });
    broker.reload({ ...config, cluster: { ...config.cluster!, routes: [first.broker.clusterAddress!] } });
    await eventually(async () => expect((await first.monitor("/routez")).num_routes).toBe(1));
  });

  test("changes nothing when one setting needs a restart or is invalid", async () => {
    const { broker, config } = await startTestBroker({ streams: false });
    const guarded = { ...config, clients: { ...config.clients, credentials: { token: "new" } } };
    expect(() => broker.reload({ ...guarded, serverName: "renamed" })).toThrow("Changing server_name needs a restart");
    expect(() => broker.reload({ ...guarded, mappings: [{ source: "a..b", destinations: [] }] })).toThrow(
      "invalid mapping",
    );
    expect((await RawClient.open(broker.clientAddress)).info).not.toHaveProperty("auth_required");
  });
});
