import { expect, test } from "vitest";
import { optionsOf, user } from "../broker/accounts/tenants.ts";
import { eventually } from "../support/brokers.ts";
import { remoteKeys, Site, startMillrace, startNatsServer } from "./sites.ts";

/** Stream S at each site sources from those at the positions that `originsOf` gives. */
async function regions(count: number, originsOf: (position: number) => number[]) {
  const started = await Promise.all(Array.from({ length: count }, () => startMillrace()));
  const sites = started.map(([site]) => site);
  for (const site of sites) await site.addStream();
  for (const [position, site] of sites.entries()) {
    const origins = originsOf(position);
    await site.jsm.streams.update("S", {
      sources: origins.map((at) => ({ name: "S", external: { api: `$JS.r${at}.API` } })),
      metadata: Object.assign({}, ...origins.map((at) => remoteKeys(`r${at}`, { url: sites[at].url }))),
    });
  }
  return { sites, brokers: started.map(([, broker]) => broker) };
}

/** An echo would travel ahead of a message that is published after its original has arrived everywhere. */
async function expectEachOnce(sites: Site[], bodies: string[]): Promise<void> {
  const expected = [...bodies];
  for (const round of [0, 1, 2]) {
    for (const [at, site] of round > 0 ? sites.entries() : []) {
      expected.push(`fence ${round} ${at}`);
      await site.js.publish("s.fence", expected.at(-1));
    }
    for (const site of sites)
      await eventually(async () =>
        expect((await site.contents()).map(({ body }) => body).toSorted()).toEqual(expected.toSorted()),
      );
  }
}

test.for([
  ["a ring", 3, (at: number) => [(at + 1) % 3]],
  ["a mesh", 3, (at: number) => [(at + 1) % 3, (at + 2) % 3]],
] as const)("in %s of active regions, each has every message once, through a restart", async ([, count, originsOf]) => {
  const { sites, brokers } = await regions(count, originsOf);
  await Promise.all(sites.map((site, at) => site.publish(1, `s.${at}`)));
  await brokers[0].stop();
  await sites[1].publish(1, "s.meanwhile");
  await brokers[0].start();
  await Promise.all([brokers[0].ready(), sites[0].reconnected()]);
  await expectEachOnce(sites, [...sites.map((_, at) => `s.${at} 0`), "s.meanwhile 0"]);
});

test("a source goes on after nats-server restarts", async () => {
  const [[far, server], [near]] = await Promise.all([startNatsServer(), startMillrace()]);
  await far.addStream();
  const sources = [{ name: "S", domain: "far", subject_transforms: [{ src: "s.*", dest: "far.$1" }] }];
  await near.addStream({ sources, metadata: remoteKeys("far", { url: far.url }) });
  await far.publish(2);
  await near.expectLast(2);
  await server.child.kill("SIGINT");
  await server.start();
  await far.reconnected();
  await far.publish(1, "s.b");
  await near.expectLast(3);
  expect((await near.contents()).map(({ subject, body }) => `${subject}: ${body}`)).toEqual([
    "far.a: s.a 0",
    "far.a: s.a 1",
    "far.b: s.b 0",
  ]);
});

test("another account's stream is copied through its exports, and not without them", async () => {
  const options = await optionsOf(`accounts {
    SHOP { jetstream: enabled, users: [${user("shop")}], exports: [
      { service: "$JS.API.CONSUMER.>", response_type: stream, accounts: [AUDIT] }
      { service: "$JS.FC.>", accounts: [AUDIT] }
      { stream: "copies.audit.>", accounts: [AUDIT] }
    ] }
    AUDIT { jetstream: enabled, users: [${user("audit")}], imports: [
      { service: { account: SHOP, subject: "$JS.API.CONSUMER.>" }, to: "shop.api.CONSUMER.>" }
      { service: { account: SHOP, subject: "$JS.FC.>" } }
      { stream: { account: SHOP, subject: "copies.audit.>" } }
    ] }
    OTHER { jetstream: enabled, users: [${user("other")}] }
  }`);
  const [shop, { url }] = await startMillrace(options, { user: "shop", pass: "p" });
  const [audit, other] = await Promise.all(["audit", "other"].map((name) => Site.at(url, { user: name, pass: "p" })));
  await shop.addStream();
  await shop.publish(3);
  const origin = { name: "S", external: { api: "shop.api", deliver: "copies.audit" } };
  for (const site of [audit, other]) await site.jsm.streams.add({ name: "S", mirror: origin });
  await audit.jsm.streams.add({ name: "ALL", sources: [origin] });
  for (let count = 0; count < 12; count++) await shop.js.publish("s.large", "x".repeat(400_000));

  await Promise.all([audit.expectLast(15), audit.expectLast(15, "ALL"), other.expectError("nothing answers")]);
  expect(await audit.contents()).toEqual(await shop.contents());
  expect((await other.info()).state.messages).toBe(0);
});
