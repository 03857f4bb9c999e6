import { AckPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { headers, type Msg, type NatsConnection } from "@nats-io/transport-node";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { eventually, startTestCluster, type TestCluster } from "../../support/brokers.ts";
import { api, collect, knownTo, login, optionsOf, reload, user, WAIT } from "./tenants.ts";

const PRICES = '{ stream: { account: HUB, subject: "prices.>" }, prefix: hub }';
const MANY = "{ service: { account: HUB, subject: many } }";
const CONFIG = `accounts {
  HUB {
    jetstream: true
    users: [${user("hub")}]
    exports: [
      { stream: "prices.>" }, { stream: "pairs.*.*" }, { stream: "to.shop.>", accounts: [SHOP] }, { stream: "$JS.API.>" }
      { service: "ask.*" }, { service: many, response_type: stream }, { service: slow, response_threshold: "1ms" }
      { service: "$JS.API.>", response_type: stream }, { service: "$JS.ACK.>" }, { service: "$KV.>" }
    ]
  }
  SHOP {
    users: [${user("shop")}, ${user("clerk", { publish: "hub.>", subscribe: ["_INBOX.>", "news"] })}]
    exports: [{ stream: "hub.prices.>" }, { service: "question.*" }]
    imports: [
      ${PRICES}
      ${MANY}
      { stream: { account: HUB, subject: "pairs.*.*" }, to: "swapped.$2.$1" }
      { stream: { account: HUB, subject: "to.shop.>" } }
      { service: { account: HUB, subject: "ask.*" }, to: "question.*" }
      { service: { account: HUB, subject: slow } }
      { service: { account: HUB, subject: "$JS.API.>" }, to: "hub.api.>" }
      { service: { account: HUB, subject: "$KV.>" }, to: "hub.api.$KV.>" }
      { service: { account: HUB, subject: "$JS.ACK.>" } }
    ]
  }
  FAR {
    jetstream: true
    users: [${user("far")}]
    imports: [
      { stream: { account: SHOP, subject: "hub.prices.>" } }, { service: { account: SHOP, subject: "question.*" } }
      { stream: { account: HUB, subject: "$JS.API.STREAM.DELETE.*" } }
    ]
  }
}`;

let cluster: TestCluster;
/** Each is on a broker of its own. */
let hub: NatsConnection, shop: NatsConnection, far: NatsConnection;
let probes: Map<NatsConnection, NatsConnection[]>;

beforeAll(async () => {
  cluster = await startTestCluster(3, { ...(await optionsOf(CONFIG)), shared: true });
  const everywhere = (name: string) => Promise.all(cluster.brokers.map((broker) => login(broker, name)));
  const [hubs, shops, fars] = await Promise.all(["hub", "shop", "far"].map(everywhere));
  [hub, shop, far] = [hubs[0], shops[1], fars[2]];
  probes = new Map([
    [hub, hubs],
    [shop, shops],
    [far, fars],
  ]);
});

afterAll(() => cluster.close());

function settled(nc: NatsConnection): Promise<void> {
  return knownTo(nc, probes.get(nc)!);
}

async function listen(nc: NatsConnection, filter: string): Promise<Msg[]> {
  const messages: Msg[] = [];
  const subscription = nc.subscribe(filter, { callback: (_, message) => void messages.push(message) });
  onTestFinished(() => subscription.unsubscribe());
  await settled(nc);
  return messages;
}

async function serve(filter: string, answer: (request: Msg) => unknown): Promise<void> {
  const subscription = hub.subscribe(filter, { callback: (_, request) => void answer(request) });
  onTestFinished(() => subscription.unsubscribe());
  await settled(hub);
}

const subjectsOf = (messages: Msg[]) => messages.map(({ subject }) => subject);

test("a stream import renames what is exported, brings nothing else, and may be exported again", async () => {
  const [atShop, atFar] = [await listen(shop, "*.*.*"), await listen(far, "*.*.*")];
  for (const subject of ["private.a.b", "pairs.a.b", "prices.tea"]) hub.publish(subject);
  const imported = (messages: Msg[]) => subjectsOf(messages).filter((subject) => !subject.startsWith("_INBOX"));
  await eventually(() => expect(imported(atShop)).toEqual(["swapped.b.a", "hub.prices.tea"]));
  await eventually(() => expect(imported(atFar)).toEqual(["hub.prices.tea"]));
});

test("an importer's stream stores what is imported, and its API takes no orders from it", async () => {
  await api(far, "STREAM.CREATE.COPY", { name: "COPY", subjects: ["hub.prices.stored"] });
  const orders = await listen(far, "$JS.API.STREAM.DELETE.COPY");
  await api(hub, "STREAM.NAMES");
  await api(hub, "STREAM.DELETE.COPY");
  hub.publish("prices.stored");
  await eventually(async () => expect((await api(far, "STREAM.INFO.COPY")).state.messages).toBe(1));
  expect(orders).toHaveLength(1);
});

test("a service is told which account asks, whatever the request claims, also through a second import", async () => {
  await expect(shop.request("question.early")).rejects.toThrow("no responders");
  await serve("ask.*", (request) =>
    request.respond(`${request.subject} ${request.headers?.values("Nats-Request-Info").join()}`),
  );
  const forged = headers();
  forged.set("Nats-Request-Info", '{"acc":"HUB"}');
  expect((await shop.request("question.a", "", { ...WAIT, headers: forged })).string()).toBe('ask.a {"acc":"SHOP"}');
  expect((await far.request("question.b", "", WAIT)).string()).toBe('ask.b {"acc":"SHOP"}');
});

test("a request gets one reply unless the export allows many, and none past the threshold", async () => {
  const twice = (request: Msg) => ["first", "second"].map((word) => request.respond(`${request.subject} ${word}`));
  const late: Msg[] = [];
  await Promise.all([serve("ask.*", twice), serve("many", twice), serve("slow", (request) => late.push(request))]);
  const replies = await listen(shop, "replies");
  shop.publish("slow", "", { reply: "replies" });
  await eventually(() => expect(hub.request(late[0].reply!, "", { timeout: 50 })).rejects.toThrow("no responders"));
  replies.length = 0;
  for (const subject of ["question.a", "many"]) shop.publish(subject, "", { reply: "replies" });
  await eventually(() =>
    expect(replies.map((reply) => reply.string())).toEqual(["ask.a first", "many first", "many second"]),
  );
});

test("an importer uses the exporter's JetStream: it pulls, acks, takes pushes and watches a bucket", async () => {
  const options = { apiPrefix: "hub.api" };
  const manager = await jetstreamManager(shop, options);
  await manager.streams.add({ name: "ORDERS", num_replicas: 3 });
  await api(hub, "STREAM.NAMES");
  for (const text of ["a", "b"]) await jetstream(hub).publish("ORDERS", text);
  await manager.consumers.add("ORDERS", { durable_name: "puller", ack_policy: AckPolicy.Explicit });
  const puller = await jetstream(shop, options).consumers.get("ORDERS", "puller");
  const pulled: string[] = [];
  for await (const message of await puller.fetch({ max_messages: 2 })) {
    pulled.push(`${message.subject} ${message.string()} ${await message.ackAck()}`);
  }
  expect(pulled).toEqual(["ORDERS a true", "ORDERS b true"]);
  expect((await puller.info()).ack_floor.stream_seq).toBe(2);

  await manager.consumers.add("ORDERS", { durable_name: "pushed", deliver_subject: "to.shop.orders" });
  const pushed = collect(shop, "to.shop.orders");
  await eventually(() => expect(subjectsOf(pushed)).toEqual(["ORDERS", "ORDERS"]));

  const watcher = await login(cluster.brokers[2], "shop", { inboxPrefix: "to.shop" });
  const bucket = await new Kvm(jetstream(watcher, options)).create("shared");
  await bucket.put("key", "value");
  const { value: entry } = await (await bucket.watch())[Symbol.asyncIterator]().next();
  expect(entry.string()).toBe("value");
  expect((await api(hub, "STREAM.MSG.GET.KV_shared", { seq: 1 })).message.hdrs).toBeUndefined();
});

test("an imported API delivers only to what the importer imports and its user may be sent", async () => {
  await api(hub, "STREAM.CREATE.FEED", { name: "FEED" });
  const clerk = await login(cluster.brokers[1], "clerk");
  const ask = async (nc: NatsConnection, subject: string, body: object) =>
    (await nc.request(`hub.api.${subject}`, JSON.stringify(body), WAIT)).json<any>().error?.code;
  const push = (nc: NatsConnection, target: string) =>
    ask(nc, "CONSUMER.CREATE.FEED", { stream_name: "FEED", config: { deliver_subject: target } });
  expect([await push(shop, "private"), await push(shop, "_INBOX.x"), await push(clerk, "to.shop.x")]).toEqual([
    403, 403, 403,
  ]);
  expect([await push(shop, "to.shop.x"), await push(clerk, "prices.x")]).toEqual([undefined, undefined]);
  expect(await ask(clerk, "STREAM.CREATE.SPY", { name: "SPY", subjects: ["private"] })).toBe(403);
  // These are judged only after the catalog has answered.
  for (const copying of [{ mirror: { name: "FEED" } }, { sources: [{ name: "FEED" }] }])
    expect(await ask(clerk, "STREAM.CREATE.SPY", { name: "SPY", ...copying })).toBe(403);
  expect(await ask(shop, "META.LEADER.STEPDOWN", {})).toBe(403);
});

test("a reload ends an import, with the replies that it awaited, and keeps those of the others", async () => {
  const requests: Msg[] = [];
  await Promise.all(["many", "ask.*"].map((filter) => serve(filter, (request) => requests.push(request))));
  const [prices, replies] = [await listen(shop, "hub.prices.>"), await listen(shop, "late")];
  for (const subject of ["many", "question.a"]) shop.publish(subject, "", { reply: "late" });
  await eventually(() => expect(requests).toHaveLength(2));

  await reload(cluster.brokers, CONFIG.replace(PRICES, "").replace(MANY, ""));
  hub.publish("prices.tea");
  for (const request of requests) request.respond(request.subject);
  await eventually(() => expect(replies.map((reply) => reply.string())).toEqual(["ask.a"]));
  expect(prices).toEqual([]);
  await expect(shop.request("many")).rejects.toThrow("no responders");
});
