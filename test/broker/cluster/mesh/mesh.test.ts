import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { DEAD_TICKS, Mesh } from "../../../../broker/cluster/mesh/mesh.ts";
import { FrameKind } from "../../../../broker/cluster/peers.ts";
import type { Channel, Network } from "../../../../broker/host/host.ts";
import { systemClock } from "../../../../broker/host/system-clock.ts";
import { systemNetwork } from "../../../../broker/host/system-network.ts";
import { systemRandom } from "../../../../broker/host/system-random.ts";
import type { Address } from "../../../../broker/model/address.ts";
import { Slice } from "../../../../broker/model/bytes.ts";
import { Message } from "../../../../broker/model/message.ts";
import { Gate } from "../../../../broker/routing/gate.ts";
import { Router } from "../../../../broker/routing/router.ts";
import { ANY_PORT, eventually, freeAddresses } from "../../../support/brokers.ts";

interface NodeOptions {
  routes?: Address[];
  listen?: Address;
  name?: string;
  secret?: string;
  hasStreams?: boolean;
  /** Stands in for DNS. */
  resolve?: (address: Address) => Address;
}

/** A mesh on real sockets. Its clock ticks by itself, unless `manual` is set. */
async function startNode(id: string, options: NodeOptions = {}) {
  const { routes = [], listen = ANY_PORT, name = "test", secret = "secret", hasStreams = true } = options;
  const { resolve = (address) => address } = options;
  const channels: Channel[] = [];
  const written: Buffer[] = [];
  const track = (channel: Channel) => {
    const write = channel.write.bind(channel);
    channel.write = (parts) => {
      written.push(...parts);
      write(parts);
    };
    channels.push(channel);
    return channel;
  };
  const network: Network = {
    listen: (address, accept) => systemNetwork.listen(address, (channel) => accept(track(channel))),
    connect: async (address) => track(await systemNetwork.connect(resolve(address))),
  };
  let nextTick = () => {};
  const control = { manual: false, tick: () => nextTick() };
  const after = (delayMs: number, callback: () => void) => {
    const timer = systemClock.after(delayMs, () => control.manual || callback());
    nextTick = () => {
      timer.cancel();
      callback();
    };
    return timer;
  };

  const log: string[] = [];
  const events: string[] = [];
  const frames: string[] = [];
  const router = new Router(systemRandom);
  const mesh = new Mesh({
    host: { clock: { ...systemClock, after }, random: systemRandom, network },
    logger: pino({}, { write: (line: string) => void log.push(line) }),
    router,
    identity: { id, name: id, tags: [`tag-${id}`] },
    hasStreams,
    cluster: { name, secret, listen, routes },
  });
  mesh.watch({
    joined: (peer) => events.push(`+${peer.identity.id}`),
    left: (peer) => events.push(`-${peer.identity.id}`),
  });
  mesh.handle(FrameKind.raft, (_peer, frame) => frames.push(frame.buffer().toString("utf8", 0, 8).trim()));
  const address = await mesh.start();
  onTestFinished(() => {
    for (const channel of channels) channel.destroy();
    return mesh.close();
  });
  return { mesh, address, router, events, frames, log, channels, written, control };
}

type Node = Awaited<ReturnType<typeof startNode>>;

function expectPeers(node: Node, ids: string[]): Promise<void> {
  return eventually(() => expect([...node.mesh.connected.keys()].sort()).toEqual(ids));
}

async function startPair(): Promise<[Node, Node]> {
  const a = await startNode("a");
  const b = await startNode("b", { routes: [a.address] });
  await Promise.all([expectPeers(a, ["b"]), expectPeers(b, ["a"])]);
  return [a, b];
}

test("brokers that all dial each other and themselves join once, over one connection per pair", async () => {
  const routes = await freeAddresses(3);
  const ids = ["a", "b", "c"];
  const nodes = await Promise.all(ids.map((id, position) => startNode(id, { routes, listen: routes[position] })));
  await eventually(() => expect(nodes.map(({ mesh }) => mesh.routesAnswered)).toEqual([true, true, true]));
  for (const { mesh } of nodes) {
    for (const peer of mesh.connected.values()) peer.send(FrameKind.raft, "bulk", [Buffer.from("hello")]);
  }
  await eventually(() => expect(nodes.flatMap(({ frames }) => frames)).toHaveLength(6));
  expect(nodes.map(({ events }) => events.toSorted().join(""))).toEqual(["+b+c", "+a+c", "+a+b"]);
  expect(nodes[0].mesh.connected.get("b")?.identity).toEqual({ id: "b", name: "b", tags: ["tag-b"] });
});

test("a seed is enough, and the others find each other again without it", async () => {
  const seed = await startNode("seed");
  const a = await startNode("a", { routes: [seed.address] });
  const b = await startNode("b", { routes: [seed.address] });
  await expectPeers(a, ["b", "seed"]);

  await seed.mesh.close();
  await expectPeers(a, ["b"]);
  expect(a.mesh.routesAnswered).toBe(false);
  a.mesh.connected.get("b")?.disconnect("the test says so");
  await eventually(() => expect(a.events.slice(-2)).toEqual(["-b", "+b"]));
  await expectPeers(b, ["a"]);
});

test("a route by name follows the name to a new address and a new broker", async () => {
  const old = await startNode("old");
  let current = old.address;
  const resolve = (address: Address) => (address.host === "peer.test" ? current : address);
  const a = await startNode("a", { routes: [{ host: "peer.test", port: 6222 }], resolve });
  await expectPeers(a, ["old"]);

  await old.mesh.close();
  current = (await startNode("new")).address;
  await expectPeers(a, ["new"]);
  expect(a.mesh.routesAnswered).toBe(true);
});

test.each<[string, string, NodeOptions]>([
  ["the cluster secrets differ", "b", { secret: "other" }],
  ["the cluster names", "b", { name: "other" }],
  ["two brokers have the same id", "a", {}],
])("both sides log that %s, and neither joins", async (reason, id, options) => {
  const a = await startNode("a");
  const b = await startNode(id, { routes: [a.address], ...options });
  await eventually(() => {
    for (const { log } of [a, b]) expect(log.join()).toContain(reason);
  });
  expect([a.events, b.events, b.mesh.routesAnswered]).toEqual([[], [], false]);
});

test("the secret never crosses the wire", async () => {
  const [a, b] = await startPair();
  expect(Buffer.concat([...a.written, ...b.written]).includes("secret")).toBe(false);
});

test("a route to a port that speaks something else says so", async () => {
  const listener = await systemNetwork.listen(ANY_PORT, (channel) => {
    channel.start({ data() {}, drained() {}, closed() {} });
    channel.write([Buffer.from("INFO {}\r\n")]);
  });
  onTestFinished(() => listener.close());
  const a = await startNode("a", { routes: [listener.address] });
  await eventually(() => expect(a.log.join()).toContain("not a Millrace cluster port"));
});

test("a broker without streams answers its route but is no peer of the streams", async () => {
  const plain = await startNode("plain", { hasStreams: false });
  const a = await startNode("a", { routes: [plain.address] });
  await eventually(() => expect(a.mesh.routesAnswered).toBe(true));
  expect([a.mesh.connected.size, a.events]).toEqual([0, []]);
});

test("a broker without streams passes each message once to one other broker's services, and fails over", async () => {
  const [a, b] = await startPair();
  const taken: string[] = [];
  const ends = [a, b].map(({ router }, position) =>
    ["orders.*", "orders.>"].map((filter) =>
      router.space("A").serve(filter, () => taken.push(`${position} ${filter}`)),
    ),
  );
  const plain = await startNode("plain", { hasStreams: false, routes: [a.address] });
  const publish = () => {
    const message = new Message();
    message.subject.set(Slice.ofText("orders.1").region, 0, 8);
    return plain.router.space("A").publishFrom({ waitFor() {} }, message, true);
  };
  const served = () => Array.from(plain.router.space("A").services()).length;
  await expectPeers(plain, ["a", "b"]);
  await eventually(() => expect(served()).toBe(2));
  expect(publish()).toBe(true);
  await eventually(() => expect(taken.toSorted()).toEqual(["0 orders.*", "0 orders.>"]));

  await a.mesh.close();
  await expectPeers(plain, ["b"]);
  await eventually(() => expect(served()).toBe(2));
  publish();
  await eventually(() => expect(taken.slice(2).toSorted()).toEqual(["1 orders.*", "1 orders.>"]));

  for (const end of ends[1]) end();
  await eventually(() => expect(served()).toBe(0));
  expect(publish()).toBe(false);
});

test("silence is counted in ticks, and ends in a new connection", async () => {
  const [a] = await startPair();
  const peer = a.mesh.connected.get("b")!;
  const before = peer.silentTicks;
  for (let tick = 0; tick < 7; tick++) a.control.tick();
  expect(peer.silentTicks).toBe(before + 7);
  await eventually(() => expect(peer.silentTicks).toBeLessThan(2));

  for (let tick = 0; tick <= DEAD_TICKS; tick++) a.control.tick();
  await eventually(() => expect(a.events).toEqual(["+b", "-b", "+b"]));
});

test("a broker that talks but hears nothing counts as silent, until it hears again", async () => {
  const [a, b] = await startPair();
  const peer = a.mesh.connected.get("b")!;
  for (const channel of b.channels) channel.pause();
  await eventually(() => expect(peer.silentTicks).toBeGreaterThan(6));
  for (const channel of b.channels) channel.resume();
  await eventually(() => expect(peer.silentTicks).toBeLessThan(2));
  expect(a.events).toEqual(["+b"]);
});

test.each([
  ["a", "b"],
  ["b", "a"],
])("%s lets a restarted %s replace a connection that never closed", async (survivorId, restartedId) => {
  const survivor = await startNode(survivorId);
  const frozen = await startNode(restartedId, { routes: [survivor.address] });
  await expectPeers(frozen, [survivorId]);
  frozen.control.manual = true;

  const restarted = await startNode(restartedId, { routes: [survivor.address] });
  await expectPeers(restarted, [survivorId]);
  await eventually(() => expect(survivor.events).toEqual([`+${restartedId}`, `-${restartedId}`, `+${restartedId}`]));
});

test("control frames overtake a bulk backlog, which closes the gate until it has drained", async () => {
  const [a, b] = await startPair();
  const peer = a.mesh.connected.get("b")!;
  for (const channel of b.channels) channel.pause();
  const labels = Array.from({ length: 40 }, (_, number) => String(number));
  const padding = Buffer.alloc(1024 * 1024, " ");
  for (const label of labels) peer.send(FrameKind.raft, "bulk", [Buffer.from(label), padding]);
  peer.flush();
  expect(peer.gate.closed).toBe(true);

  peer.send(FrameKind.raft, "control", [Buffer.from("urgent")]);
  peer.flush();
  for (const channel of b.channels) channel.resume();
  await eventually(() => expect(b.frames).toHaveLength(41));
  expect(b.frames.indexOf("urgent")).toBeLessThan(20);
  expect(b.frames.filter((frame) => frame !== "urgent")).toEqual(labels);
  expect(peer.gate.closed).toBe(false);
});

test("a subscription arrives before a frame sent after it, and goes with the connection", async () => {
  const [a, b] = await startPair();
  const listens = () => b.router.space("A").hasListener(Slice.ofText("inbox"));
  const known: boolean[] = [];
  b.mesh.handle(FrameKind.call, () => known.push(listens()));
  a.router.space("A").subscribe("inbox", "", { owner: { waitFor() {} }, gate: new Gate(), receive() {} });
  a.mesh.connected.get("b")?.send(FrameKind.call, "control", []);
  await eventually(() => expect(known).toEqual([true]));
  await a.mesh.close();
  await eventually(() => expect(listens()).toBe(false));
});

test("a handler that throws costs the connection and not the broker", async () => {
  const [a, b] = await startPair();
  b.mesh.handle(FrameKind.call, () => {
    throw new Error("a malformed batch");
  });
  a.mesh.connected.get("b")?.send(FrameKind.call, "bulk", []);
  await eventually(() => expect(b.events).toEqual(["+a", "-a", "+a"]));
  expect(b.log.join()).toContain("a malformed batch");
});
