import { describe, expect, test } from "vitest";
import { optionsOf, user } from "../broker/accounts/tenants.ts";
import { eventually, startTestBroker, startTestCluster } from "../support/brokers.ts";
import { TestAuthority } from "../support/certificates.ts";
import { MAY_DIAL, range, remoteKeys, Site, startMillrace, startNatsServer } from "./sites.ts";

describe.for([
  ["Millrace", () => startMillrace()],
  ["nats-server", () => startNatsServer()],
] as const)("a mirror of %s", ([, startOrigin]) => {
  test("keeps sequences, times and headers past the flow-control window, and with a filter", async () => {
    const [[far], [near]] = await Promise.all([startOrigin(), startMillrace()]);
    await far.addStream();
    await Promise.all(range(1, 24).map((at) => far.js.publish(`s.${at % 2}`, "x".repeat(200_000), { msgID: `${at}` })));
    await far.jsm.streams.deleteMessage("S", 2);
    await near.addMirror(far);
    await near.addMirror(
      far,
      {},
      { name: "ODD", mirror: { name: "S", domain: "far", filter_subject: "s.1", opt_start_seq: 20 } },
    );
    await far.publish(1, "s.1");

    await Promise.all([near.expectLast(25), near.expectLast(25, "ODD")]);
    expect(await near.contents()).toEqual(await far.contents());
    expect((await near.contents("ODD")).map(({ seq }) => seq)).toEqual([21, 23, 25]);
  });

  test.for(["workqueue", "interest"])(
    "takes nothing from a %s origin, and drops what is done there",
    async (retention) => {
      const [[far], [near]] = await Promise.all([startOrigin(), startMillrace()]);
      await far.addStream({ retention });
      await far.addConsumer();
      await far.publish(30);
      await near.addMirror(far, { consumers: "all" }, { retention });
      await near.expectLast(30);
      expect(await far.work(12)).toEqual(range(1, 12));
      await near.expectFloor(12);

      await near.promote();
      expect((await near.info()).state.messages).toBe(18);
      expect(await near.work(18)).toEqual(range(13, 30));
    },
  );
});

test("a standby has no gap or duplicate after outages at both ends, and takes over when its origin is lost", async () => {
  const [[far, origin], cluster] = await Promise.all([startMillrace(), startTestCluster(3, MAY_DIAL)]);
  const near = await Site.at(cluster.brokers.map(({ url }) => url).join());
  await far.addStream();
  await Promise.all([far.addConsumer(), far.addConsumer("UNDECLARED"), far.publish(50)]);
  await near.addMirror(far, {}, { num_replicas: 3 });
  await near.addConsumer();
  const stopPublishing = far.keepPublishing();
  const copying = async () => {
    const { last_seq: last } = (await far.info()).state;
    await eventually(async () => expect((await near.info()).state.last_seq).toBeGreaterThan(last));
  };
  await copying();
  await origin.stop();
  await near.expectError("connect");
  await origin.start();
  await Promise.all([origin.ready(), far.reconnected()]);
  await copying();
  await cluster.named((await near.info()).cluster?.leader).stop();
  await near.reconnected();
  await copying();
  await stopPublishing();
  await far.work(30);
  const contents = await far.contents();
  await Promise.all([near.expectFloor(30), near.expectLast(contents.length)]);

  await origin.stop();
  await near.promote();

  expect(await near.contents()).toEqual(contents);
  expect((await near.js.publish("s.a")).seq).toBe(contents.length + 1);
  expect(await near.work(contents.length - 29)).toEqual(range(31, contents.length + 1));
  await expect(near.jsm.consumers.info("S", "UNDECLARED")).rejects.toThrow("consumer not found");
});

test("a work queue keeps each message for a consumer that the mirror names, until it is copied", async () => {
  const [[far], [near]] = await Promise.all([startMillrace(), startMillrace()]);
  await far.addStream({ retention: "workqueue" });
  await far.addConsumer("FEED", { ack_policy: "flow_control", deliver_subject: "feed" });
  await far.publish(5);
  const consumer = { name: "FEED", deliver_subject: "feed" };
  await near.addMirror(far, {}, { mirror: { name: "S", domain: "far", consumer } });
  await eventually(async () => expect((await far.info()).state.messages).toBe(0));
  expect((await near.contents()).map(({ seq }) => seq)).toEqual(range(1, 5));
});

test("copied consumers follow edits and deletes, until they are used", async () => {
  const [[far], [near]] = await Promise.all([startMillrace(), startMillrace()]);
  await far.addStream();
  await Promise.all([far.addConsumer(), far.addConsumer("GONE"), far.addConsumer("USED"), far.publish(10)]);
  await near.addMirror(far, { consumers: "all" });
  await near.expectLast(10);
  await eventually(() => near.jsm.consumers.info("S", "GONE"));
  expect(await eventually(() => near.work(1, "USED"))).toEqual([1]);

  await far.work(8, "USED");
  await far.jsm.consumers.delete("S", "GONE");
  await far.jsm.consumers.update("S", "C", { max_deliver: 3 });

  await eventually(async () => expect((await near.jsm.consumers.info("S", "C")).config.max_deliver).toBe(3));
  await expect(near.jsm.consumers.info("S", "GONE")).rejects.toThrow("consumer not found");
  expect(await near.work(1, "USED")).toEqual([2]);
});

test("an origin that is made anew takes neither messages nor positions from its standby", async () => {
  const [[far], [near]] = await Promise.all([startMillrace(), startMillrace()]);
  await far.addStream();
  await Promise.all([far.addConsumer(), far.publish(5)]);
  await far.work(3);
  await near.addMirror(far, { consumers: "all" });
  await near.expectFloor(3);
  const contents = await near.contents();

  await far.jsm.streams.delete("S");
  await far.addStream();
  await far.publish(8, "s.other");

  await near.expectError("has given out sequences again");
  expect(await near.contents()).toEqual(contents);
  await near.expectFloor(3);
});

test("a wrong login shows in the info, and a right one is kept but never shown", async () => {
  const options = await optionsOf(`authorization { users: [{ user: copier, password: hush-hush }] }`);
  const [[far], [near, broker]] = await Promise.all([
    startMillrace(options, { user: "copier", pass: "hush-hush" }),
    startMillrace(),
  ]);
  await far.addStream();
  await near.addMirror(far, { user: "copier", password: "wrong" });
  await near.expectError("the login was refused");
  const edit = (fields: Record<string, string>) =>
    near.jsm.streams.update("S", { metadata: remoteKeys("far", { url: far.url, user: "copier", ...fields }) });

  const info = await edit({ password: "hush-hush" });
  await edit({ password: "[redacted]", consumers: "none" });
  await far.publish(1);

  await near.expectLast(1);
  expect(JSON.stringify([info, broker.log, await broker.monitor("/jsz?streams=true&config=true")])).not.toContain(
    "hush-hush",
  );
  await expect(edit({ password: "[redacted]", url: near.url })).rejects.toThrow("must be given in full");
});

test("a login needs only the documented subjects, and messages come without those for consumers", async () => {
  const publish = ["STREAM.INFO.S", "STREAM.MSG.GET.S", "CONSUMER.CREATE.S", "CONSUMER.DELETE.S.*"].map(
    (each) => `$JS.API.${each}`,
  );
  const narrow = user("narrow", { publish: [...publish, "$JS.FC.>"], subscribe: "_INBOX.>" });
  const options = await optionsOf(`authorization { users: [${user("wide")}, ${narrow}] }`);
  const [[far], [near]] = await Promise.all([startMillrace(options, { user: "wide", pass: "p" }), startMillrace()]);
  await far.addStream();
  await near.addMirror(far, { user: "narrow", password: "p", consumers: "all" });
  await near.expectError("consumers are not carried over");
  await far.publish(3);
  await near.expectLast(3);
  expect(await near.contents()).toEqual(await far.contents());
});

test("a remote under TLS is verified, and shown a certificate", async () => {
  const [authority, stranger] = await Promise.all([TestAuthority.create(), TestAuthority.create("Stranger")]);
  const files = { ca: authority.ca, ...(await authority.issue()) };
  const tls = { ...(await authority.tlsConfig({ verify: true })), required: true, firstWaitMs: 0 };
  const [[far], [near]] = await Promise.all([startMillrace({ clients: { tls } }, { tls: files }), startMillrace()]);
  await far.addStream();
  await far.publish(2);
  await near.addMirror(far, { ...files, ca: stranger.ca });
  await near.expectError("certificate");
  await near.jsm.streams.update("S", { metadata: remoteKeys("far", { url: far.url, ...files }) });
  await near.expectLast(2);
  expect(await near.contents()).toEqual(await far.contents());
});

test("only listed hosts are dialled, and a reload ends a link to one that is taken off the list", async () => {
  const [[far], [near, broker], unlisted] = await Promise.all([startMillrace(), startMillrace(), startTestBroker()]);
  await far.addStream();
  await expect((await Site.at(unlisted.url)).addMirror(far)).rejects.toThrow("the brokers may not dial");
  await near.addMirror(far);
  await far.publish(1);
  await near.expectLast(1);

  broker.broker.reload({ ...broker.config, streams: { ...broker.config.streams!, remotes: [] } });

  await near.expectError("the brokers may not dial");
});

test("a wrong key of a remote is refused by its name", async () => {
  const [near] = await startMillrace();
  const wrong: [Record<string, string>, string][] = [
    [{ url: near.url.replace("//", "//a:b@") }, "far.url must hold no login"],
    [{ url: near.url.replace("nats:", "http:") }, "far.url must be URLs"],
    [{ user: "a" }, "far.user and password go together"],
    [{ creds: "user.creds" }, "far.creds must be the contents"],
    [{ consumers: "some" }, "far.consumers must be declared, all or none"],
    [{ pasword: "a" }, "far.pasword"],
  ];
  for (const [fields, text] of wrong) await expect(near.addMirror(near, fields)).rejects.toThrow(text);
});
