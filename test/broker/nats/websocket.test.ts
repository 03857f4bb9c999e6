import { once } from "node:events";
import { wsconnect } from "@nats-io/transport-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { formatAddress } from "../../../broker/model/address.ts";
import { eventually, startTestBroker, startTestCluster, type TestBroker } from "../../support/brokers.ts";

// The official client expects the global that Node 20 lacks.
vi.stubGlobal("WebSocket", WebSocket);

function addressOf({ broker }: TestBroker): string {
  return formatAddress(broker.websocketAddress!);
}

function open(server: TestBroker, origin?: string): WebSocket {
  const socket = new WebSocket(`ws://${addressOf(server)}`, { origin });
  socket.on("error", () => {});
  onTestFinished(() => socket.terminate());
  return socket;
}

test.each([false, true])("the official client talks to a TCP client, with compression %s", async (compression) => {
  const server = await startTestBroker({ streams: false, websocket: { compression } });
  const responder = await server.connect();
  responder.subscribe("echo", { callback: (_error, message) => void message.respond(message.data) });
  await responder.flush();

  const client = await wsconnect({ servers: `ws://${addressOf(server)}` });
  onTestFinished(() => client.close());
  const bodies = Array.from({ length: 12 }, (_, number) => String(number).repeat(400_000));
  const replies = await Promise.all(bodies.map((body) => client.request("echo", body, { timeout: 30_000 })));
  expect(replies.map((reply, position) => reply.string() === bodies[position])).not.toContain(false);
  expect((await server.monitor("/connz")).connections.map(({ type }) => type)).toEqual(["nats", "websocket"]);
});

test("an operation may span frames, and a violation is told before the close", async () => {
  const socket = open(await startTestBroker({ streams: false, websocket: {} }));
  let received = "";
  socket.on("message", (bytes: Buffer) => (received += bytes.toString()));
  await once(socket, "open");
  for (const frame of ['CONNECT {"verbose":false}\r\nSUB a', " 1\r\nPUB a 2\r\nh", "i\r\nWHAT\r\n"]) socket.send(frame);
  await once(socket, "close");
  expect(received).toMatch(/\r\nMSG a 1 2\r\nhi\r\n-ERR 'Unknown Protocol Operation'\r\n$/);
});

test("a page from another origin is refused, and a client that is no browser is not", async () => {
  const listed = await startTestBroker({ streams: false, websocket: { allowedOrigins: ["https://app.example:443"] } });
  const same = await startTestBroker({ streams: false, websocket: { sameOrigin: true } });
  const outcome = (server: TestBroker, origin?: string) =>
    once(open(server, origin), "open").then(
      () => "open",
      (error: Error) => error.message,
    );
  expect(await outcome(listed, "https://app.example")).toBe("open");
  expect(await outcome(listed)).toBe("open");
  expect(await outcome(listed, "http://app.example")).toContain("403");
  expect(await outcome(listed, "null")).toContain("403");
  expect(await outcome(same, `http://${addressOf(same)}`)).toBe("open");
  expect(await outcome(same, "http://app.example")).toContain("403");
});

test("a WebSocket client is told of the other brokers' WebSocket ports", async () => {
  const { brokers } = await startTestCluster(2, { streams: false, websocket: {} });
  const client = await wsconnect({ servers: `ws://${addressOf(brokers[0])}` });
  onTestFinished(() => client.close());
  await eventually(() => expect(client.info?.connect_urls).toEqual(brokers.map(addressOf).sort()));
});
