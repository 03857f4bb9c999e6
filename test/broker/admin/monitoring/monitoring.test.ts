import { expect, test } from "vitest";
import { eventually, startTestBroker, startTestCluster } from "../../../support/brokers.ts";
import { RawClient } from "../../../support/raw-client.ts";

/** A publisher (cid 1) that has sent 2 messages of 5 bytes to a worker (cid 2) with two subscriptions. */
async function startBusyBroker() {
  const credentials = { user: "ann", password: "hidden" };
  const server = await startTestBroker({ streams: false, serverName: "busy", clients: { credentials } });
  const login = { user: "ann", pass: "hidden" };
  const publisher = await RawClient.connect(server.broker.clientAddress, login);
  const worker = await RawClient.connect(server.broker.clientAddress, { ...login, name: "worker", lang: "go" });
  await worker.exchange("SUB jobs.* team 1\r\nUNSUB 1 10\r\nSUB other 2\r\n");
  await publisher.exchange("PUB jobs.a 5\r\nhello\r\n".repeat(2));
  return { server, publisher };
}

test("/varz counts traffic, also of clients that have left, and shows no secret", async () => {
  const { server, publisher } = await startBusyBroker();
  publisher.socket.end();
  await eventually(async () => expect((await server.monitor("/varz")).connections).toBe(1));
  const varz = await server.monitor("/varz");
  expect(varz).toMatchObject({ server_name: "busy", version: "2.14.5", port: server.broker.clientAddress.port });
  expect(varz).toMatchObject({ total_connections: 2, subscriptions: 2, ping_interval: 120e9, auth_required: true });
  expect(varz).toMatchObject({ in_msgs: 2, in_bytes: 10, out_msgs: 2, out_bytes: 10 });
  expect(JSON.stringify(varz)).not.toMatch(/hidden|test-admin-token/);
});

test("/connz describes, filters, sorts and pages connections", async () => {
  const { server } = await startBusyBroker();
  const ids = async (query: string) => (await server.monitor(`/connz?${query}`)).connections.map(({ cid }) => cid);
  expect((await server.monitor("/connz?cid=2&subs=detail&auth=1")).connections).toMatchObject([
    {
      name: "worker",
      lang: "go",
      authorized_user: "ann",
      account: "$G",
      out_msgs: 2,
      out_bytes: 10,
      subscriptions: 2,
      subscriptions_list_detail: [
        { subject: "jobs.*", qgroup: "team", sid: "1", msgs: 2, max: 10 },
        { subject: "other" },
      ],
    },
  ]);
  expect((await server.monitor("/connz?subs=true")).connections[1].subscriptions_list).toEqual(["jobs.*", "other"]);
  expect(await ids("")).toEqual([1, 2]);
  expect(await ids("sort=msgs_to")).toEqual([2, 1]);
  expect(await ids("offset=1&limit=1")).toEqual([2]);
  expect(await ids("filter_subject=jobs.a")).toEqual([2]);
  expect(await ids("user=bob")).toEqual([]);
});

test("/subsz lists the subscriptions that a subject would reach", async () => {
  const { server } = await startBusyBroker();
  expect(await server.monitor("/subsz?subs=1&test=jobs.x")).toMatchObject({
    num_subscriptions: 2,
    total: 1,
    subscriptions_list: [{ subject: "jobs.*", cid: 2 }],
  });
});

test("/routez shows each other broker, its subscriptions and what was sent to it", async () => {
  const [first, second] = (await startTestCluster(2, { streams: false })).brokers;
  (await second.connect()).subscribe("far");
  const route = async () => (await first.monitor("/routez?subs=1")).routes[0];
  await eventually(async () => expect((await route()).subscriptions_list).toEqual(["far"]));
  await (await RawClient.connect(first.broker.clientAddress)).exchange("PUB far 3\r\nabc\r\nPUB near 0\r\n\r\n");
  expect(await route()).toMatchObject({ remote_name: "b1", remote_id: second.broker.id, out_msgs: 1, out_bytes: 3 });
});

test("/jsz says when JetStream is off", async () => {
  const server = await startTestBroker({ streams: false });
  expect(await server.monitor("/jsz")).toMatchObject({ server_id: server.broker.id, disabled: true });
});

test.each([
  ["/connz?sort=constructor", "sort must be one of"],
  ["/connz?limit=-1", "limit must be a whole number"],
  ["/connz?subs=maybe", "subs must be true or false"],
  ["/subsz?test=a.*", "test must be a subject"],
])("%s is a bad request", async (path, words) => {
  const server = await startTestBroker({ streams: false });
  const response = await fetch(`${server.adminUrl}${path}`);
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(words)]);
});
