import { headers, type NatsConnection } from "@nats-io/transport-node";
import { expect, test } from "vitest";
import { eventually, startTestCluster, type TestBroker } from "../../../support/brokers.ts";

/** Waits until the broker knows of this many filters on other brokers. */
async function expectRemoteFilters(broker: TestBroker, count: number) {
  await eventually(async () => {
    const { routes } = await broker.monitor("/routez");
    expect(routes.reduce((sum, route) => sum + route.subscriptions, 0)).toBe(count);
  });
}

function collect(connection: NatsConnection, filter: string, queue?: string): string[] {
  const bodies: string[] = [];
  connection.subscribe(filter, { queue, callback: (_error, message) => void bodies.push(message.string()) });
  return bodies;
}

test("each matching subscription on each broker gets every message once, in order", async () => {
  const { brokers } = await startTestCluster(3, { streams: false });
  const [publisher, second, third] = await Promise.all(brokers.map((broker) => broker.connect()));
  const matching = [collect(publisher, "a.b"), collect(second, "a.*"), collect(second, ">"), collect(third, "a.b")];
  const other = collect(third, "a.c");
  await expectRemoteFilters(brokers[0], 4);

  const bodies = Array.from({ length: 5000 }, (_, number) => String(number).padEnd(number % 700));
  for (const body of bodies) publisher.publish("a.b", body);
  await eventually(() => expect(matching.map((each) => each.length)).toEqual([5000, 5000, 5000, 5000]));
  for (const received of matching) expect(received).toEqual(bodies);
  expect(other).toEqual([]);
});

test("a queue group shares messages across brokers and filters, beside a plain subscriber", async () => {
  const { brokers } = await startTestCluster(3, { streams: false });
  const [first, second, third] = await Promise.all(brokers.map((broker) => broker.connect()));
  const members = [collect(first, "job", "q"), collect(second, "job", "q"), collect(third, "*", "q")];
  const plain = collect(third, "job");
  await expectRemoteFilters(brokers[0], 3);

  for (let number = 0; number < 900; number++) first.publish("job", String(number));
  await eventually(() => expect([plain.length, members.flat().length]).toEqual([900, 900]));
  expect(new Set(members.flat()).size).toBe(900);
  for (const member of members) expect(member.length).toBeGreaterThan(180);
});

test("a request crosses brokers with its headers, and has no responders once the subscriber is gone", async () => {
  const { brokers } = await startTestCluster(2, { streams: false });
  const [requester, responder] = await Promise.all(brokers.map((broker) => broker.connect()));
  responder.subscribe("echo", {
    callback: (_error, message) => void message.respond(message.data, { headers: message.headers }),
  });
  await expectRemoteFilters(brokers[0], 1);

  const sent = headers();
  sent.set("Trace", "7");
  const body = "x".repeat(1_000_000);
  const reply = await requester.request("echo", body, { headers: sent, timeout: 30_000 });
  expect([reply.headers?.get("Trace"), reply.string() === body]).toEqual(["7", true]);

  await responder.close();
  await expectRemoteFilters(brokers[0], 0);
  await expect(requester.request("echo")).rejects.toThrow("no responders");
});

test("a broker that restarts learns the subscriptions that were made while it was away", async () => {
  const { brokers } = await startTestCluster(2, { streams: false });
  const subscriber = await brokers[0].connect();
  await brokers[1].stop();
  const received = collect(subscriber, "news");
  await subscriber.flush();

  await brokers[1].start();
  await expectRemoteFilters(brokers[1], 1);
  (await brokers[1].connect()).publish("news", "back");
  await eventually(() => expect(received).toEqual(["back"]));
});
