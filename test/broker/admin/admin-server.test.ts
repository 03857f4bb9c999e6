import { afterAll, beforeAll, expect, test } from "vitest";
import { MAX_ADMIN_BODY_BYTES } from "../../../broker/model/admin-contract.ts";
import { ADMIN_TOKEN, ANY_PORT, freeAddresses, startTestBroker, TestBroker } from "../../support/brokers.ts";

const STREAMS = "/admin/v1/accounts/%24G/streams";

let shared: TestBroker;
beforeAll(async () => void (shared = await startTestBroker({ shared: true })));
afterAll(() => shared.close());

async function ask(broker: TestBroker, method: string, path: string, body?: string, token = ADMIN_TOKEN) {
  const response = await fetch(broker.adminUrl + path, { method, body, headers: { authorization: `Bearer ${token}` } });
  return { status: response.status, text: await response.text() };
}

test.each([
  ["GET", "/nowhere", undefined, 404, "there is nothing at /nowhere"],
  ["POST", `${STREAMS}/S`, "{}", 405, "takes GET, PUT, DELETE"],
  ["GET", `${STREAMS}/%zz`, undefined, 400, "broken percent escape"],
  ["GET", `${STREAMS}/absent`, undefined, 404, '"failure":"streamNotFound"'],
  ["PUT", `${STREAMS}/S`, "{", 400, "the body is not JSON"],
  ["PUT", `${STREAMS}/S`, '{"maxBytes":"1Gi"}', 400, "maxBytes: "],
  ["PUT", `${STREAMS}/S`, '{"novelty":1}', 400, "novelty"],
  ["PUT", `${STREAMS}/S`, '{"name":"T"}', 400, "the body and the path disagree"],
  ["PUT", `${STREAMS}/S`, '{"maxAgeNs":-1}', 500, '"failure":"streamInvalid"'],
])("%s %s with %s is answered %d", async (method, path, body, status, text) => {
  expect(await ask(shared, method, path, body)).toEqual({ status, text: expect.stringContaining(text) });
});

test("a body that is too large is answered, not cut off", async () => {
  expect((await ask(shared, "PUT", `${STREAMS}/S`, " ".repeat(MAX_ADMIN_BODY_BYTES + 1))).status).toBe(413);
});

test("the admin API needs the token however its path is spelled, and health does not", async () => {
  expect((await ask(shared, "GET", STREAMS, undefined, "wrong")).status).toBe(401);
  expect((await ask(shared, "GET", "/%61dmin/v1/cluster", undefined, "wrong")).status).toBe(404);
  expect((await ask(shared, "GET", "/readyz", undefined, "wrong")).status).toBe(200);
});

test("without a token of its own, a broker serves no admin API", async () => {
  const broker = await TestBroker.prepare({ streams: false });
  broker.config = { ...broker.config, admin: { listen: ANY_PORT } };
  await broker.start();
  expect(await ask(broker, "GET", STREAMS, undefined, "")).toEqual({
    status: 403,
    text: expect.stringContaining("MILLRACE_ADMIN_TOKEN"),
  });
});

test("a broker that waits for its peers is alive and not ready", async () => {
  const routes = await freeAddresses(3);
  const broker = await TestBroker.prepare({ cluster: { listen: routes[0], routes } });
  await broker.start();
  expect((await ask(broker, "GET", "/healthz")).status).toBe(200);
  expect(await ask(broker, "GET", "/readyz")).toEqual({ status: 503, text: expect.stringContaining('"error":') });
  expect((await ask(broker, "GET", "/metrics")).text).toContain("\nmillrace_ready 0\n");
});
