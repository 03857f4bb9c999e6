import { lookup } from "node:dns/promises";
import { expect, test, vi } from "vitest";
import { channelOn, drain, open, publish } from "../../amqp/rig.ts";
import { resource, type Namespace } from "../support/namespace.ts";
import { startRelay } from "../support/relay.ts";

/** Through the Service, with what the client Secret says. */
async function channelIn(namespace: Namespace) {
  const secret = await namespace.secret("millrace-default-client");
  const url = new URL(secret.AMQP_URL);
  const tls = { ca: secret["ca.crt"], servername: url.hostname };
  if (!(await lookup(url.hostname).then(Boolean, () => false))) url.host = await startRelay(namespace.name, url);
  // A Service routes a moment after its pods are ready.
  return channelOn(await vi.waitFor(() => open(url.href, tls), { timeout: 30_000, interval: 250 }));
}

export function testAmqp(namespace: Namespace): void {
  test("the example opens the port, and its queue follows the bindings of its spec", async () => {
    await namespace.kubectl("apply", "-f", "examples/amqp.yaml");
    await namespace.waitReady("brokercluster/default", "mexchange/shop", "mqueue/orders", "mqueue/orders.failed");

    const channel = await channelIn(namespace);
    await channel.bindQueue("orders", "shop", "own");
    expect(await publish(channel, "shop", "order.placed", ["first"])).toEqual([true]);
    expect(await drain(channel, "orders")).toEqual(["first"]);

    const { spec } = await namespace.get("mqueue/orders");
    const bindings = [{ source: "shop", routingKey: "refund.*" }];
    await namespace.applyReady(resource("Queue", "orders", { ...spec, bindings }));
    for (const key of ["order.placed", "refund.asked", "own"]) await publish(channel, "shop", key, [key]);
    expect(await drain(channel, "orders")).toEqual(["refund.asked", "own"]);

    const exported = await namespace.kubectl("exec", "millrace-default-0", "--", "millrace", "export");
    expect(exported).toMatch(/kind: Exchange[^]*routingKey: refund\.\*/);
  });
}
