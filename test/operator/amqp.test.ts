import { Agent } from "node:http";
import { expect, test } from "vitest";
import { EXCHANGE } from "../../crds/exchange.ts";
import type { Kind } from "../../crds/kind.ts";
import { QUEUE } from "../../crds/queue.ts";
import { AdminClient } from "../../operator/brokers/admin-client.ts";
import { amqpOrigin } from "../../operator/objects/names.ts";
import { networkPoliciesFor, networkSources } from "../../operator/objects/network-policies.ts";
import { buildClientService } from "../../operator/objects/services.ts";
import { buildUserSecret } from "../../operator/objects/user-secret.ts";
import { loginsOf } from "../../operator/plan/logins.ts";
import { resolveSettings } from "../../operator/plan/settings.ts";
import { exchangeHandler, queueHandler } from "../../operator/reconcile/amqp-handlers.ts";
import { verdictOn } from "../../operator/reconcile/failures.ts";
import { listUnmanagedAmong } from "../../operator/reconcile/unmanaged.ts";
import { channelAt } from "../amqp/rig.ts";
import { ADMIN_TOKEN, startTestBroker } from "../support/brokers.ts";
import { accountOf, assetOf, clusterOf, DEFAULTS } from "./fixtures.ts";

function resourceOf<Spec>({ kind, spec }: Kind<Spec>, name: string, given: object = {}) {
  return { ...assetOf(name), kind, spec: spec.parse(given) };
}

async function start() {
  const broker = await startTestBroker({ amqp: {} });
  const manager = new AdminClient([broker.broker.adminAddress!], { token: ADMIN_TOKEN, agent: new Agent() });
  const site = {
    manager,
    readyPods: [broker.name],
    api: { find: async () => undefined },
    allowedHosts: [],
    amqpEnabled: true,
  };
  return { site, manager, channel: await channelAt(broker.amqpUrl) };
}

test("a Queue waits for its exchange, says when its cluster has no port, and can be removed", async () => {
  const { site, manager } = await start();
  const queue = resourceOf(QUEUE, "orders", { replicas: 1, bindings: [{ source: "shop" }] });
  const exchange = resourceOf(EXCHANGE, "shop");
  expect(await queueHandler.apply(queue, site)).toMatchObject({
    verdict: { state: "reconciling", reason: "WaitingForExchange" },
    applied: { change: { kind: "created" } },
  });
  expect((await exchangeHandler.apply(exchange, site)).verdict.reason).toBe("Serving");
  expect(await queueHandler.apply(queue, site)).toMatchObject({
    verdict: { state: "ready", reason: "Serving" },
    applied: { change: { kind: "updated", fields: ["bindings"] } },
    details: { stream: "AMQP_orders", inSync: "1/1" },
  });
  expect(await queueHandler.apply(queue, { ...site, amqpEnabled: false })).toMatchObject({
    verdict: { state: "ready", reason: "AmqpOff" },
    applied: { change: { kind: "none" } },
  });
  const otherwise = exchangeHandler.apply(resourceOf(EXCHANGE, "shop", { type: "topic" }), site);
  expect(await otherwise.catch(verdictOn)).toMatchObject({ state: "stalled", reason: "Refused" });

  await exchangeHandler.remove(exchange, manager);
  await queueHandler.remove(queue, manager);
  expect([await manager.findExchange("shop"), await manager.streamNames()]).toEqual([undefined, []]);
});

test("an Exchange's claim is no stream's and no consumer's", () => {
  const claims = ["a/b", "a%2Fb"].map((name) => exchangeHandler.claim(resourceOf(EXCHANGE, "e", { name })));
  expect(claims).toEqual(["exchange a%2Fb", "exchange a%252Fb"]);
});

test("of clients' queues, only the lasting ones are unmanaged, and never their consumers", async () => {
  const { manager, channel } = await start();
  await channel.assertQueue("kept.größe");
  await channel.assertQueue("claimed");
  await channel.assertQueue("");
  await channel.assertQueue("own", { exclusive: true });
  await channel.assertQueue("passing", { autoDelete: true });
  await channel.assertQueue("expiring", { expires: 600_000 });
  await manager.putStream({ name: "AMQP_plain" });
  const asset = resourceOf(QUEUE, "claimed");
  const claims = [{ asset, nameInAccount: queueHandler.claim(asset) }];
  expect(await listUnmanagedAmong(manager, claims)).toEqual(["AMQP_plain", "queue kept.größe"]);
});

test("the spec's switch wins over the chart's", () => {
  const defaults = { ...DEFAULTS, amqp: { enabled: true, maxMessageSize: "1Ki" } };
  expect(resolveSettings({}, DEFAULTS).amqp).toBeUndefined();
  expect(resolveSettings({}, defaults).amqp).toEqual({ maxMessageBytes: 1024 });
  expect(resolveSettings({ amqp: { enabled: false } }, defaults).amqp).toBeUndefined();
});

test.each([
  [false, [4222]],
  [true, [4222, 5672]],
])("with AMQP %s, the Service and the policy give clients %j", (amqp, ports) => {
  const clients = [{ ipBlock: { cidr: "10.0.0.0/8" } }];
  const settings = { networkSources: networkSources.parse({ operator: [{ podSelector: {} }], clients }) };
  const [{ spec }] = networkPoliciesFor({ settings }, clusterOf(), amqp);
  expect(spec.ingress.filter(({ from }) => from?.[0].ipBlock).map((rule) => rule.ports[0].port)).toEqual(ports);
  expect(buildClientService(clusterOf(), {}, amqp).spec.ports?.map(({ port }) => port)).toEqual(ports);
});

test.each([
  [{}, undefined],
  [{ amqp: { enabled: true } }, "amqps://shop.app:p%40%2F@millrace-events.shop.svc:5672/shop"],
  [
    { amqp: { enabled: true }, tls: { mode: "Off" as const } },
    "amqp://shop.app:p%40%2F@millrace-events.shop.svc:5672/shop",
  ],
])("under %j a user's Secret has the AMQP_URL %s", (spec, url) => {
  const account = accountOf("shop", { users: [{ name: "app" }] });
  const access = { url: "", ca: undefined, amqpOrigin: amqpOrigin(clusterOf(), resolveSettings(spec, DEFAULTS)) };
  const { AMQP_URL } = buildUserSecret(account, loginsOf(account)[0], "p@/", access).data;
  expect(AMQP_URL && atob(AMQP_URL)).toBe(url);
});
