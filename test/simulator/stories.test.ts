import { expect, onTestFinished, test, vi } from "vitest";
import { LocalStream } from "../../broker/cluster/local-stream.ts";
import { Client } from "./client.ts";
import { Volume } from "./disk.ts";
import { Machine, type Site } from "./machine.ts";
import { Wires } from "./network.ts";
import { Upkeeper } from "./upkeeper.ts";
import { World } from "./world.ts";

/** A simulated cluster for what takes long in real time, or has to be cut short at an exact moment. */
class Stage {
  readonly log: string[] = [];
  readonly world: World;
  readonly machines: Machine[];
  readonly upkeeper: Upkeeper;
  readonly client: Client;

  constructor(seed: number, size: number, upkeep: Site["upkeep"] = {}) {
    const world = (this.world = new World(seed));
    const names = Array.from({ length: size }, (_, position) => `b${position}`);
    const note = (line: string) => void this.log.push(line);
    const site = { world, wires: new Wires(world), names, segmentBytes: 65_536, cacheBytes: 2 ** 20, upkeep, note };
    this.machines = names.map((name) => new Machine(site, name));
    this.upkeeper = new Upkeeper(site, this.machines);
    this.client = new Client(world, this.machines);
  }

  play(story: () => Promise<void>): Promise<void> {
    return this.world.run(this.start().then(story));
  }

  async start(): Promise<void> {
    for (const machine of this.machines) machine.start();
    await this.until(() => this.machines.every(({ process }) => process && !process.engine.notReadyReason()));
    for (const machine of this.machines) machine.mayFound = false;
  }

  async until<Value>(look: () => Value | Promise<Value>): Promise<NonNullable<Value>> {
    for (const deadline = this.world.nowMs + 60_000; this.world.nowMs < deadline; await this.world.sleep(50)) {
      const value = await look();
      if (value) return value;
    }
    throw new Error(`never: ${String(look)}\n${this.log.slice(-30).join("\n")}`);
  }

  health() {
    return this.until(() => this.upkeeper.ask((upkeep) => upkeep.health()));
  }

  async fill(name: string, config: object, count = 5): Promise<void> {
    await this.client.insist(`$JS.API.STREAM.CREATE.${name}`, { name, ...config });
    for (let sent = 0; sent < count; sent++) await this.client.insist(name, "message");
  }

  async count(name: string): Promise<number> {
    return (await this.client.insist(`$JS.API.STREAM.INFO.${name}`)).state.messages;
  }

  wipe(machine: Machine): void {
    machine.kill();
    machine.volume = new Volume(this.world.chance);
  }
}

const seeds = (count: number) => Array.from({ length: count }, (_, seed) => seed);

test("the cluster version rises with the last broker, and then shuts older ones out", async () => {
  const stage = new Stage(1, 3);
  const [first] = stage.machines;
  const story = stage.play(async () => {
    const versions: unknown[] = [];
    for (const machine of stage.machines) {
      machine.kill();
      machine.version = 2;
      await stage.start();
      versions.push((await stage.health()).version);
    }
    expect(versions).toEqual([1, 1, 2]);

    const { volume } = first;
    stage.wipe(first);
    first.version = 1;
    first.start();
    await stage.until(() => stage.log.some((line) => /^b0.*at version 2, and this broker supports only 1/.test(line)));
    expect((await stage.health()).brokers.filter(({ online }) => !online)).toMatchObject([{ name: "b0" }]);
    first.kill();
    first.volume = volume;
    await stage.start();
  });
  await expect(story).rejects.toThrow(/^Cannot use \/: the cluster is at version 2, and this broker supports only 1/);
});

test("a broker is waited for as long as it was promised, and a balanced cluster writes nothing", async () => {
  const stage = new Stage(1, 4, { rebuildAfterMs: 10_000, balance: true });
  const { world, machines } = stage;
  const replicas = async () => (await stage.health()).brokers.find(({ name }) => name === "b3")!.replicas;
  await stage.play(async () => {
    for (const name of "ABCD") await stage.fill(name, { num_replicas: 3 }, 1);
    machines[3].kill();
    await world.sleep(9500);
    expect(await replicas()).toBe(3);
    await world.sleep(3000);
    expect(await replicas()).toBe(0);
    await stage.start();
    await world.sleep(8000);
    expect(await replicas()).toBe(3);

    const written = () => machines.map(({ volume }) => volume.usedBytes);
    const before = written();
    for (let poll = 0; poll < 10; poll++) await Promise.all([stage.health(), world.sleep(500)]);
    expect(written()).toEqual(before);
  });
});

test("a broker that was drained and removed while away deletes what has moved when it returns", async () => {
  const stage = new Stage(1, 4);
  const { machines, upkeeper } = stage;
  await stage.play(async () => {
    await stage.fill("S", { num_replicas: 3 });
    const leaver = machines.find(({ process }) => process!.engine.localReplicas().length > 0)!;
    leaver.kill();
    await stage.until(async () => (await upkeeper.ask((upkeep) => upkeep.drain(leaver.name)))?.granted);
    await stage.until(async () => (await stage.health()).brokers.some(({ drain }) => drain === "done"));
    await upkeeper.ask((upkeep) => upkeep.remove(leaver.name));
    expect((await stage.health()).brokers).toHaveLength(3);
    await stage.start();
    await stage.until(() => leaver.process!.engine.localReplicas().length === 0);
    expect((await stage.health()).brokers.map(({ drain }) => drain)).toEqual(Array(4).fill(undefined));
    expect(await stage.count("S")).toBe(5);
  });
});

test.for(seeds(3))("memory streams survive a roll that only the permits pace (seed %i)", async (seed) => {
  const stage = new Stage(seed, 3);
  await stage.play(async () => {
    await stage.fill("THREE", { num_replicas: 3, storage: "memory" });
    await stage.fill("TWO", { num_replicas: 2, storage: "memory" });
    for (const machine of stage.machines) {
      await stage.until(async () => (await stage.upkeeper.ask((upkeep) => upkeep.permitStop(machine.name)))?.granted);
      machine.kill();
      machine.start();
    }
    expect([await stage.count("THREE"), await stage.count("TWO")]).toEqual([5, 5]);
  });
});

test.for(seeds(8))("a recovery that power cuts interrupt ends all the same (seed %i)", async (seed) => {
  const stage = new Stage(seed, 3);
  const { world, machines, upkeeper } = stage;
  await stage.play(async () => {
    await stage.fill("S", { num_replicas: 3 });
    await world.sleep(200);
    const survivor = world.chance.pick(machines);
    for (const machine of machines) if (machine !== survivor) stage.wipe(machine);
    for (const machine of machines) machine.start();
    const reported = async () => (await upkeeper.ask((upkeep) => upkeep.loss()))?.loss?.id;
    const id = await stage.until(reported);
    const accept = () => upkeeper.ask((upkeep) => upkeep.acceptLoss(id).then(() => true));
    for (const cutMs of [30, 300, 2000]) {
      await stage.until(() => machines.every(({ process }) => process?.mesh.connected.size === 2));
      expect((await reported()) ?? id).toBe(id);
      await Promise.all([
        world.sleep(world.chance.between(0, cutMs)).then(() => machines.forEach((each) => each.kill(true))),
        accept(),
      ]);
      for (const machine of machines) machine.start();
    }
    await stage.until(accept);
    await stage.until(async () => (await stage.health()).degraded.length === 0);
    expect(await stage.count("S")).toBe(5);
    expect(await reported()).toBeUndefined();
  });
});

test("volumes that turn up after their loss was accepted do not bring the old catalog back", async () => {
  const stage = new Stage(1, 3);
  const { machines, upkeeper } = stage;
  await stage.play(async () => {
    await stage.fill("S", { num_replicas: 3 });
    await stage.world.sleep(200);
    const [survivor, ...others] = machines;
    survivor.kill();
    await stage.fill("UNHEARD", { num_replicas: 1 });
    const volumes = others.map(({ volume }) => volume);
    for (const machine of others) stage.wipe(machine);
    for (const machine of machines) machine.start();
    const id = await stage.until(async () => (await upkeeper.ask((upkeep) => upkeep.loss()))?.loss?.id);
    await stage.until(() => upkeeper.ask((upkeep) => upkeep.acceptLoss(id).then(() => true)));
    await stage.until(async () => (await stage.health()).degraded.length === 0);
    await stage.fill("LATER", { num_replicas: 3 });

    others[0].kill();
    others[0].volume = volumes[0];
    await stage.start();
    await stage.until(async () => (await stage.health()).degraded.length === 0);
    const { streams } = await new Client(stage.world, [others[0]]).insist("$JS.API.STREAM.NAMES");
    expect(streams).toEqual(["LATER", "S"]);
    expect([await stage.count("S"), await stage.count("LATER")]).toEqual([5, 5]);
  });
});

test("a message that is larger than the whole cache can be read from the disk", async () => {
  const stage = new Stage(1, 3);
  await stage.play(async () => {
    const body = "x".repeat(2 ** 20);
    await stage.fill("LARGE", { num_replicas: 1 }, 0);
    for (let sent = 0; sent < 3; sent++) await stage.client.insist("LARGE", body);
    const { message } = await stage.client.insist("$JS.API.STREAM.MSG.GET.LARGE", { seq: 1 });
    expect(atob(message.data).length).toBe(body.length);
  });
});

test.for(["killed", "frozen", "stopped"])(
  "idle streams get no ticks, and elect when their leader is %s",
  async (fate) => {
    const stage = new Stage(1, 3);
    const names = ["A", "B", "C"];
    const ticks = vi.spyOn(LocalStream.prototype, "tick");
    onTestFinished(() => ticks.mockRestore());
    const allAsleep = () =>
      stage.until(async () => {
        ticks.mockClear();
        await stage.world.sleep(1000);
        return ticks.mock.calls.length === 0;
      });
    await stage.play(async () => {
      for (const name of names) await stage.fill(name, { num_replicas: 3 });
      await allAsleep();
      const [victim] = stage.machines;
      expect(victim.process!.engine.localReplicas().some(({ leader }) => leader)).toBe(true);
      if (fate === "killed") victim.kill();
      else if (fate === "frozen") victim.process!.life.freeze();
      else victim.stop();

      // No request wakes them.
      const leads = () => stage.machines.slice(1).flatMap(({ process }) => process!.engine.localReplicas());
      await stage.until(() => leads().filter(({ leader }) => leader).length === names.length);
      if (fate === "frozen") victim.process!.life.thaw();
      else await stage.until(() => (victim.start(), victim.process));
      await allAsleep();
      for (const name of names) expect(await stage.count(name)).toBe(5);
    });
  },
);
