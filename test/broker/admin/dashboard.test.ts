import { request } from "node:http";
import { json } from "node:stream/consumers";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { createAccount } from "@nats-io/jwt";
import type { NatsConnection } from "@nats-io/transport-node";
import { expect, test } from "vitest";
import { MAX_SHOWN_BYTES, MESSAGES_PER_PAGE } from "../../../broker/model/dashboard-contract.ts";
import { MAX_OVERVIEW_CONSUMERS, MAX_OVERVIEW_STREAMS } from "../../../broker/model/overview.ts";
import { ADMIN_TOKEN, eventually, freeAddresses, startTestBroker, TestBroker } from "../../support/brokers.ts";
import { TestAuthority } from "../../support/certificates.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { reload, startConfigured } from "../auth/configured.ts";
import { accountJwt, bearer, NO_LIMITS, system, trusting, userJwt } from "../auth/issuer.ts";

const TENANTS = `accounts {
  A { jetstream: enabled, users: [
    { user: root, password: "p:ä%" }
    { user: ann, password: p, permissions { publish: [
      "$JS.API.STREAM.INFO.OPEN", "$JS.API.CONSUMER.INFO.OPEN.mine", "$JS.API.STREAM.REDRIVE.DEAD"
    ] } }
  ] }
  B { jetstream: enabled, users: [{ user: bob, password: p }] }
}`;
const ROOT = ["root", "p:ä%"];

/** Not `fetch`, which would not send another `Host`. */
function ask(
  broker: TestBroker,
  path: string,
  { login, body, host }: { login?: string[]; body?: object; host?: string } = {},
) {
  const authorization = login && `Basic ${btoa(login.map(encodeURIComponent).join(":"))}`;
  const headers = { ...(authorization && { authorization }), ...(host && { host }) };
  return new Promise<any>((resolve, reject) => {
    const options = { method: body ? "PUT" : "GET", headers, agent: false };
    request(`${broker.adminUrl}/dashboard/api/${path}`, options, (response) => {
      json(response).then((answer) => resolve({ status: response.statusCode, ...(answer as object) }), reject);
    })
      .on("error", reject)
      .end(body && JSON.stringify(body));
  });
}

async function addStream(nc: NatsConnection, name: string, consumers: string[] = [], config = {}) {
  const jsm = await jetstreamManager(nc);
  await jsm.streams.add({ name, subjects: [`${name}.>`], ...config });
  await Promise.all(consumers.map((each) => jsm.consumers.add(name, { durable_name: each, ack_policy: "explicit" })));
}

async function startTenants() {
  const broker = await startConfigured(TENANTS, { streams: {} });
  const root = await broker.connect({ user: ROOT[0], pass: ROOT[1] });
  await addStream(root, "DEAD");
  await addStream(root, "OPEN", ["mine", "other"]);
  await addStream(root, "SHUT", [], { max_msgs: 1, metadata: { "millrace.dead_letter.subject": "DEAD.shut" } });
  await addStream(await broker.connect({ user: "bob", pass: "p" }), "BOBS");
  for (const body of ["first", "second"]) await jetstream(root).publish("SHUT.x", body);
  await eventually(async () =>
    expect((await ask(broker, "messages?stream=DEAD", { login: ROOT })).messages).toHaveLength(1),
  );
  return broker;
}

const names = (rows: { name: string }[]) => rows.map(({ name }) => name);
const LETTER = { holder: "DEAD", stream: "SHUT", sequences: [1] };

test("where clients log in, every route needs a login, and a reload takes one away", async () => {
  const broker = await startTenants();
  for (const login of [undefined, ["root", "wrong"], ["root", ""], ["", "wrong"], ["root", ADMIN_TOKEN]]) {
    expect(await ask(broker, "overview", { login })).toEqual({ status: 401, message: expect.any(String) });
    expect((await ask(broker, "messages?stream=DEAD", { login })).status).toBe(401);
    expect((await ask(broker, "redrive", { login, body: LETTER })).status).toBe(401);
  }
  expect(JSON.stringify(broker.log)).not.toContain(ADMIN_TOKEN);
  await reload(broker, TENANTS.replace("p:ä%", "new"));
  expect((await ask(broker, "overview", { login: ROOT })).status).toBe(401);
});

test("a user sees its own account, and the admin token chooses", async () => {
  const broker = await startTenants();
  const bobs = await ask(broker, "overview?account=A", { login: ["bob", "p"] });
  expect([bobs.accounts, names(bobs.streams), bobs.letterHolders]).toEqual([["B"], ["BOBS"], []]);
  expect((await ask(broker, "messages?account=A&stream=DEAD", { login: ["bob", "p"] })).status).toBe(404);
  const admins = await ask(broker, "overview?account=A", { login: ["", ADMIN_TOKEN] });
  expect([admins.accounts, names(admins.streams)]).toEqual([
    ["A", "B"],
    ["DEAD", "OPEN", "SHUT"],
  ]);
  expect(admins.letterHolders).toEqual([{ name: "DEAD", messages: 1 }]);
});

test("the admin token's choice of an account without streams does not lead to another account's", async () => {
  const broker = await startTenants();
  const login = ["", ADMIN_TOKEN];
  expect(await ask(broker, "overview?account=C", { login })).toMatchObject({ account: "C", streams: [] });
  expect((await ask(broker, "redrive?account=C", { login, body: LETTER })).status).toBe(404);
});

test("pages go back across gaps, and what is no name is refused", async () => {
  const broker = await startTestBroker();
  const nc = await broker.connect();
  await addStream(nc, "S", [], { storage: "memory" });
  const rare = Array.from({ length: MESSAGES_PER_PAGE + 3 }, (_, at) => 2 + at * at);
  for (let sequence = 1; sequence < 1000; sequence++) nc.publish(rare.includes(sequence) ? "S.rare" : "S.common");
  await jetstream(nc).publish("S.common");
  const sequences = async (query: string) =>
    (await ask(broker, `messages?stream=S${query}`)).messages.map(({ sequence }) => sequence);
  expect(await sequences("&subject=S.rare")).toEqual(rare.slice(3));
  expect(await sequences(`&subject=*.rare&before=${rare[3]}`)).toEqual(rare.slice(0, 3));
  await (await jetstreamManager(nc)).streams.purge("S", { filter: "S.common" });
  expect(await sequences("&before=99999")).toEqual(rare.slice(3));
  expect(await sequences("&before=2")).toEqual([]);
  for (const name of ["S.x", "*", "a b", ""]) {
    expect(await ask(broker, `messages?stream=${encodeURIComponent(name)}`)).toEqual({
      status: 400,
      message: "stream: is no stream's name",
    });
    expect((await ask(broker, "redrive", { body: { ...LETTER, holder: name } })).status).toBe(400);
  }
});

test("a user sees and does no more than its permissions let it as a client", async () => {
  const broker = await startTenants();
  const login = ["ann", "p"];
  const seen = await ask(broker, "overview", { login });
  expect([names(seen.streams), names(seen.consumers), seen.letterHolders]).toEqual([["OPEN"], ["mine"], []]);
  expect([seen.streamCount, seen.consumerCount]).toEqual([1, 1]);
  expect((await ask(broker, "overview?stream=SHUT", { login })).streams).toEqual([]);
  expect((await ask(broker, "messages?stream=OPEN", { login })).message).toContain("$JS.API.STREAM.MSG.GET.OPEN");
  expect((await ask(broker, "redrive", { login, body: LETTER })).message).toContain("the permission to publish");
  expect((await ask(broker, "redrive", { login, body: { ...LETTER, holder: "OPEN" } })).status).toBe(403);
  expect(await ask(broker, "redrive", { login: ROOT, body: LETTER })).toMatchObject({ status: 200, redriven: 1 });
});

test("a visitor is the no_auth_user, and an account without JetStream is shown nothing", async () => {
  const accounts = TENANTS.replace("B { jetstream: enabled,", "B {");
  const broker = await startConfigured(`${accounts}\nno_auth_user: ann`, { streams: {} });
  expect((await ask(broker, "overview")).account).toBe("A");
  expect((await ask(broker, "messages?stream=S")).status).toBe(403);
  expect((await ask(broker, "overview", { login: ["bob", "p"] })).message).toMatch(/not enabled/);
});

test("a client's token is a login", async () => {
  const broker = await startConfigured("authorization { token: secret }", { streams: {} });
  expect((await ask(broker, "overview", { login: ["", "secret"] })).account).toBe("$G");
});

test("of JWTs only a bearer's is a login, and the system account's shows no streams", async () => {
  const shop = createAccount();
  const broker = await startConfigured(trusting([accountJwt(shop, { limits: { ...NO_LIMITS, disk_storage: -1 } })]), {
    streams: {},
  });
  const askWith = (jwt: string) => ask(broker, "overview", { login: ["", jwt] });
  expect((await askWith(bearer(shop).jwt)).accounts).toEqual([shop.getPublicKey()]);
  expect((await askWith(userJwt(shop))).status).toBe(401);
  expect((await askWith(bearer(system).jwt)).message).toMatch(/not enabled/);
});

test("where clients need a certificate, a password is not enough", async () => {
  const authority = await TestAuthority.create();
  const directory = await scratchDirectory({ ca: authority.ca, ...(await authority.issue()) });
  const files = `cert_file: "${directory}/cert", key_file: "${directory}/key", ca_file: "${directory}/ca"`;
  const broker = await startConfigured(`tls { ${files}, verify_and_map: true }\n${TENANTS}`, { streams: {} });
  expect((await ask(broker, "overview", { login: ROOT })).status).toBe(401);
  expect((await ask(broker, "overview", { login: ["", ADMIN_TOKEN] })).status).toBe(200);
});

test("a broker that has yet to meet its peers answers, and says that the catalog has no leader", async () => {
  const routes = await freeAddresses(3);
  const broker = await TestBroker.prepare({ cluster: { listen: routes[0], routes, secret: "s" } });
  await broker.start();
  expect(await ask(broker, "overview")).toMatchObject({ status: 200, catalogLeader: "", streams: [] });
});

test("without logins it is open under private names only, unless open_monitoring says otherwise", async () => {
  const statuses = async (openMonitoring?: "all" | "totals") => {
    const broker = await startTestBroker({ admin: { openMonitoring } });
    const hosts = ["127.0.0.1:8222", "[::1]:8222", "LOCALHOST", "b.ns.svc:8222", "rebound.example.com"];
    const answers = await Promise.all(hosts.map((host) => ask(broker, "overview", { host, login: ["any", "thing"] })));
    const withToken = await ask(broker, "overview", { host: hosts[4], login: ["", ADMIN_TOKEN] });
    return [...answers, withToken].map(({ status }) => status);
  };
  expect(await statuses()).toEqual([200, 200, 200, 200, 401, 200]);
  expect(await statuses("all")).toEqual([200, 200, 200, 200, 200, 200]);
  expect(await statuses("totals")).toEqual([401, 401, 401, 401, 401, 200]);
});

test("lists are cut after the longest backlogs, and a search finds the rest", async () => {
  const broker = await startTestBroker();
  const nc = await broker.connect();
  const many = Array.from({ length: Math.max(MAX_OVERVIEW_STREAMS, MAX_OVERVIEW_CONSUMERS) }, (_, at) => `n${at}`);
  await Promise.all(many.map((name) => addStream(nc, name, ["idle"], { storage: "memory" })));
  await addStream(nc, "zeta", ["Behind"]);
  await jetstream(nc).publish("zeta.a");
  const all = await ask(broker, "overview");
  expect([all.streams.length, all.streamCount]).toEqual([MAX_OVERVIEW_STREAMS, many.length + 1]);
  expect([all.consumers.length, all.consumerCount]).toEqual([MAX_OVERVIEW_CONSUMERS, many.length + 1]);
  expect(all.consumers[0]).toMatchObject({ name: "Behind", findings: [{ kind: "no_pulls" }], counts: { pending: 1 } });
  expect(names((await ask(broker, "overview?search=ZET")).streams)).toEqual(["zeta"]);
  expect(names((await ask(broker, "overview?search=behind")).consumers)).toEqual(["Behind"]);
});

test("a page of large messages is short, and still ends with the newest", async () => {
  const broker = await startTestBroker();
  const nc = await broker.connect();
  await addStream(nc, "S", [], { storage: "memory" });
  await Promise.all(Array.from({ length: 10 }, () => jetstream(nc).publish("S.large", Buffer.alloc(1_000_000))));
  expect((await ask(broker, "messages?stream=S")).messages.map(({ sequence }) => sequence)).toEqual([
    4, 5, 6, 7, 8, 9, 10,
  ]);
});

test("messages come in pages, newest by default, cut to a bound, and a wrong query is named", async () => {
  const broker = await startTestBroker();
  const nc = await broker.connect();
  await addStream(nc, "S");
  await Promise.all(Array.from({ length: 60 }, (_, at) => jetstream(nc).publish(`S.${at % 20}`)));
  await jetstream(nc).publish("S.large", Buffer.alloc(100_000));
  const sequences = async (query: string) =>
    (await ask(broker, `messages?stream=S${query}`)).messages.map(({ sequence }) => sequence);
  expect(await sequences("")).toEqual(
    Array.from({ length: MESSAGES_PER_PAGE }, (_, at) => 62 - MESSAGES_PER_PAGE + at),
  );
  expect(await sequences("&subject=S.3&from=1")).toEqual([4, 24, 44]);
  const [large] = (await ask(broker, "messages?stream=S&from=61")).messages;
  expect([atob(large.bodyBase64).length, large.bodyBytes]).toEqual([MAX_SHOWN_BYTES, 100_000]);
  expect(await ask(broker, "messages?stream=S&subject=a..b")).toEqual({
    status: 400,
    message: "subject: is no subject or filter",
  });
  expect(await ask(broker, "messages?stream=S&from=x")).toMatchObject({
    status: 400,
    message: expect.stringMatching(/^from: /),
  });
});
