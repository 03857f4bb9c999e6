import fc from "fast-check";
import { expect, test } from "vitest";
import { Policy } from "../../../broker/auth/policy.ts";
import { ResponseGrants } from "../../../broker/auth/response-grants.ts";
import { Slice } from "../../../broker/model/bytes.ts";
import { filterContains } from "../../../broker/model/subjects.ts";
import { eventually } from "../../support/brokers.ts";
import { logIn, reload, startConfigured, startConfiguredCluster } from "./configured.ts";

const ann = { user: "ann", pass: "p" };
const root = { user: "root", pass: "p" };
const restricting = (permissions: string) =>
  `authorization { users: [{ user: root, password: p }, { user: ann, password: p, permissions { ${permissions} } }] }`;
const pub = (...words: string[]) => `PUB ${words.join(" ")} 0\r\n\r\n`;
const msg = (...words: string[]) => `MSG ${words.join(" ")} 0\r\n\r\n`;
const violation = (text: string) => `-ERR 'Permissions Violation for ${text}'\r\n`;

test("no subscription that is admitted is sent a subject that the rules do not allow", () => {
  const joined = (...tokens: string[]) =>
    fc.array(fc.constantFrom(...tokens), { minLength: 1, maxLength: 3 }).map((each) => each.join("."));
  const filters = fc.oneof(
    joined("a", "b", "*"),
    joined("a", "*").map((head) => `${head}.>`),
    fc.constant(">"),
  );
  const subjects = ["a", "b", "c"].flatMap((one) => [one, `a.${one}`, `b.${one}`, `a.a.${one}`, `a.b.a.${one}`]);
  const lists = fc.array(filters, { maxLength: 3 });
  const property = fc.property(lists, lists, filters, (allow, deny, filter) => {
    const policy = Policy.of({ publish: { allow, deny }, subscribe: { allow, deny } })!;
    const screen = policy.screenFor(filter, "");
    for (const subject of subjects) {
      const matches = (rule: string) => filterContains(rule, subject);
      const allowed = allow.some(matches) && !deny.some(matches);
      expect(policy.mayPublish(Slice.ofText(subject))).toBe(allowed);
      expect(policy.admitsSubscription(subject, "")).toBe(allowed);
      if (!matches(filter)) continue;
      const sent = policy.admitsSubscription(filter, "") && !screen?.(Slice.ofText(subject));
      expect(sent).toBe(allowed && policy.admitsSubscription(filter, ""));
      expect(allowed || !(policy.maySubscribe(filter) || policy.mayPublishAll(filter))).toBe(true);
    }
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test("a refused operation gets nats-server's error, reaches nobody, and leaves the connection open", async () => {
  const broker = await startConfigured(
    restricting(`publish { allow: ["out.>", "é"], deny: out.secret }
      subscribe { allow: ["in.*", "jobs", "jobs v1.*"], deny: ["in.secret", "jobs v1.test"] }`),
  );
  const [client, watcher] = await Promise.all([logIn(broker, ann), logIn(broker, root)]);
  await watcher.exchange("SUB > 1\r\n");
  const accented = Buffer.from("é").toString("latin1");
  const answers = {
    [pub("out.a", "in.a")]: "",
    [pub(accented)]: "",
    [pub("other")]: violation('Publish to "other"'),
    [pub("out.secret")]: violation('Publish to "out.secret"'),
    [pub("out.a", "other")]: violation('Publish with Reply of "other"'),
    "SUB in.* 1\r\n": "",
    "SUB in.> 2\r\n": violation('Subscription to "in.>"'),
    "SUB in.secret q 3\r\n": violation('Subscription to "in.secret" using queue "q"'),
    "SUB jobs v1.live 4\r\n": "",
    "SUB jobs v1.test 5\r\n": violation('Subscription to "jobs" using queue "v1.test"'),
    "SUB jobs v2 6\r\n": violation('Subscription to "jobs" using queue "v2"'),
  };
  for (const [operation, answer] of Object.entries(answers)) expect(await client.exchange(operation)).toBe(answer);
  expect(await watcher.exchange()).toBe(msg("out.a", "1", "in.a") + msg(accented, "1"));
});

test("a denial screens a wildcard subscription, also from other brokers, and uses up none of its messages", async () => {
  const text = restricting("subscribe { deny: news.secret }");
  const { brokers } = await startConfiguredCluster([text, text]);
  const client = await logIn(brokers[0], ann);
  await client.exchange("SUB news.* 1\r\nUNSUB 1 2\r\nSUB ready 2\r\n");
  for (const broker of brokers) {
    const publisher = await logIn(broker, root);
    await eventually(async () => {
      await publisher.exchange(pub("ready"));
      expect(await client.exchange()).toContain("ready");
    });
    await publisher.exchange(pub("news.secret") + pub("news.open"));
    expect(await client.readThrough(msg("news.open", "1"))).not.toContain("secret");
  }
});

test("a queue group's message goes to a member that may have it, on this broker or another", async () => {
  const text = restricting("subscribe { deny: news.secret }");
  const { brokers } = await startConfiguredCluster([text, text]);
  const [denied, publisher] = await Promise.all([logIn(brokers[0], ann), logIn(brokers[0], root)]);
  await denied.exchange("SUB news.* q 1\r\nSUB news.> q 2\r\n");
  for (const broker of brokers) {
    const member = await logIn(broker, root);
    const ready = `ready.${brokers.indexOf(broker)}`;
    await member.exchange(`SUB *.secret q 1\r\nSUB ${ready} 2\r\n`);
    await eventually(async () => {
      await publisher.exchange(pub(ready));
      expect(await member.exchange()).toContain(ready);
    });
    await publisher.exchange(pub("news.secret").repeat(50) + pub(ready, "last"));
    const received = await member.readThrough(msg(ready, "2", "last"));
    expect(received.split(msg("news.secret", "1")).length - 1).toBe(50);
    await member.exchange("UNSUB 1\r\n");
  }
  await publisher.exchange(pub("news.secret"));
  expect(await denied.exchange()).toBe("");
});

test("a denial holds for a consumer's delivery, by where it is sent and by what it shows", async () => {
  const broker = await startConfigured(restricting("subscribe { deny: [push.secret, news.secret] }"), { streams: {} });
  const admin = await broker.connect(root);
  const call = async (subject: string, body: object = {}) =>
    expect((await admin.request(subject, JSON.stringify(body), { timeout: 20_000 })).json()).not.toHaveProperty(
      "error",
    );
  await call("$JS.API.STREAM.CREATE.S", { name: "S", subjects: ["news.*"], storage: "memory" });
  for (const name of ["secret", "open"]) {
    admin.subscribe(`push.${name}`);
    const config = { durable_name: name, deliver_subject: `push.${name}`, ack_policy: "none" };
    await call(`$JS.API.CONSUMER.CREATE.S.${name}`, { stream_name: "S", config });
  }
  const client = await logIn(broker, ann);
  await client.exchange("SUB push.* 1\r\n");
  for (const subject of ["news.secret", "news.first", "news.last"]) await call(subject);
  const received = (await client.readThrough("MSG news.last")) + (await client.exchange());
  expect(received).toContain("MSG news.first 1 $JS.ACK.");
  expect(received).not.toContain("secret");
});

test("a responder may answer each request from others as often as it is allowed, and gains nothing else", async () => {
  const broker = await startConfigured(restricting("publish: help, allow_responses { max: 2 }"));
  const [client, requester] = await Promise.all([logIn(broker, ann), logIn(broker, root)]);
  await client.exchange(`SUB help 1\r\n${pub("help", "own")}`);
  await requester.exchange(`SUB inbox 1\r\n${pub("help", "inbox")}${pub("help", "$JS.API.STREAM.DELETE.S")}`);
  await client.exchange();
  expect(await client.exchange(pub("inbox").repeat(2))).toBe("");
  for (const subject of ["inbox", "own", "$JS.API.STREAM.DELETE.S"]) {
    expect(await client.exchange(pub(subject))).toBe(violation(`Publish to "${subject}"`));
  }
  expect(await requester.exchange()).toBe(msg("inbox", "1").repeat(2));
});

test("the right to respond ends with its time, and the oldest are forgotten first", () => {
  const grants = new ResponseGrants();
  const rules = { maxMessages: Infinity, expiresMs: 10 };
  const inbox = (count: number) => Slice.ofText(String(count).padStart(1000));
  for (let count = 0; count < 10_000; count++) grants.grant(inbox(count), 0);
  expect([0, 7000, 9999].map((count) => grants.use(inbox(count), rules, 10))).toEqual([false, true, true]);
  expect(grants.use(inbox(9999), rules, 11)).toBe(false);
});

test("a reload changes the permissions of an open connection, both ways", async () => {
  const broker = await startConfigured(restricting(""));
  const client = await logIn(broker, ann);
  await client.exchange("SUB a.* 1\r\nSUB b q 2\r\n");
  const publishes = pub("a.x") + pub("a.y") + pub("b") + pub("c");
  await reload(broker, restricting("publish { deny: c }, subscribe { deny: [a.x, b] }"));
  expect(await client.exchange(publishes)).toBe(
    violation('Subscription to "b" using queue "q" (sid "2")') + msg("a.y", "1") + violation('Publish to "c"'),
  );
  await reload(broker, restricting(""));
  expect(await client.exchange(publishes)).toBe(msg("a.x", "1") + msg("a.y", "1"));
});

test.each([
  ["users: [{ user: ann, password: p }]", ann],
  ["user: ann, password: p", ann],
  ["token: t", { auth_token: "t" }],
  ["timeout: 5", {}],
])("default_permissions hold beside %s", async (text, login) => {
  const client = await logIn(
    await startConfigured(`authorization { ${text}, default_permissions { pub: [] } }`),
    login,
  );
  expect(await client.exchange(pub("a"))).toBe(violation('Publish to "a"'));
});
