import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { TICK_MS } from "../../broker/cluster/peers.ts";
import { PATIENCE_TICKS } from "../../broker/cluster/ticker.ts";
import { Client } from "./client.ts";
import { FAULTS, Saboteur, STORAGE_FAULTS, type Fault } from "./faults.ts";
import { FEATURES, type Feature } from "./features/features.ts";
import { Machine, type Site } from "./machine.ts";
import { Wires } from "./network.ts";
import type { Stage, StreamDraft, Workload } from "./stage.ts";
import { Upkeeper } from "./upkeeper.ts";
import { Churn, Jobs, Journal, Registers } from "./workloads.ts";
import { World } from "./world.ts";

/** Most lives are short and have one application. Many different ones find more than a few long ones. */
const SHORT_MS = 2500;
const LONG_MS = 8000;
const LONG_SHARE = 0.05;
const RECOVERY_MS = 90_000;

export interface Settings {
  /** By default, each seed draws its own mix. */
  faults?: readonly Fault[];
  /** Runs an application of this feature, in place of the plain ones. */
  feature?: Feature;
  /** Gets the brokers' logs and the faults, in simulated time. */
  trace?: (line: string) => void;
}

export interface Summary {
  acknowledged: number;
  faults: number;
  endMs: number;
  /** How often each case of a feature was checked. */
  checked: Record<string, number>;
}

/** One cluster's life under faults. The same seed gives the same life. Throws when a promise is broken. */
export function simulate(seed: number, settings: Settings = {}): Promise<Summary> {
  const simulation = new Simulation(seed, settings);
  return simulation.world.run(simulation.story());
}

class Simulation implements Stage {
  readonly world: World;
  running = true;
  acknowledged = 0;
  readonly #checked: Record<string, number> = {};
  #founded = false;
  readonly #settings: Settings;
  readonly #site: Site;
  readonly #machines: Machine[];
  readonly #saboteur: Saboteur;
  readonly #upkeeper: Upkeeper;
  /** The state that a replica showed at each position in its log. */
  readonly #states = new Map<string, string>();

  constructor(seed: number, settings: Settings) {
    const world = (this.world = new World(seed));
    const { chance } = world;
    this.#settings = settings;
    this.#site = {
      world,
      wires: new Wires(world),
      names: Array.from({ length: chance.pick([3, 3, 3, 4, 5]) }, (_, position) => `b${position}`),
      segmentBytes: chance.pick([2048, 4096, 16_384, 262_144]),
      cacheBytes: chance.pick([32_768, 2 ** 24]),
      upkeep: chance.happens(0.4) ? { rebuildAfterMs: chance.pick([1, 500]), balance: chance.happens(0.7) } : {},
      note: (line) => settings.trace?.(`${world.nowMs.toFixed(1).padStart(9)} ${line}`),
    };
    this.#machines = this.#site.names.map((name) => new Machine(this.#site, name));
    this.#saboteur = new Saboteur(this.#site, this.#machines);
    this.#upkeeper = new Upkeeper(this.#site, this.#machines);
  }

  get clockSpreadMs(): number {
    return this.#saboteur.clockSpreadMs;
  }

  checked(what: string, count = 1): void {
    this.#checked[what] = (this.#checked[what] ?? 0) + count;
  }

  draft(name: string): StreamDraft {
    const { chance } = this.world;
    const replicas = this.#machines.length === 5 ? chance.pick([3, 5]) : 3;
    return { name, num_replicas: replicas, compression: chance.pick(["none", "none", "s2"]) };
  }

  newClient(): Client {
    return new Client(this.world, this.#machines);
  }

  pinnedClients(): Client[] {
    return this.#machines.map((machine) => new Client(this.world, [machine]));
  }

  async story(): Promise<Summary> {
    const { world } = this;
    const { chance } = world;
    const { feature } = this.#settings;
    const stored: Workload[] = feature
      ? [FEATURES[feature](this)]
      : [
          new Journal(this, this.draft("LOG")),
          new Jobs(this, this.draft("JOBS")),
          new Registers(this, this.draft("KEYS")),
        ];
    const long = chance.happens(LONG_SHARE);
    const chosen = long ? stored : [chance.pick(stored)];
    const workloads: Workload[] = long || chance.happens(0.2) ? [...chosen, new Churn(this)] : chosen;
    this.#supervise();
    const client = this.newClient();
    await this.#whole();
    for (const workload of workloads) {
      for (const config of streamsOf(workload)) await client.insist(`$JS.API.STREAM.CREATE.${config.name}`, config);
      await workload.prepare?.(client);
    }
    await this.#whole();
    // As the operator does, once the cluster exists.
    for (const machine of this.#machines) machine.mayFound = false;
    this.#founded = true;
    const work = Promise.all(workloads.map((workload) => workload.run()));
    work.catch((error) => world.fail(error));
    const faults = await this.#doHarm(chosen.flatMap(streamsOf), long ? LONG_MS : SHORT_MS);
    this.running = false;
    await work;
    await this.until("the faults are over", () => this.#saboteur.quiet);
    await this.until("no permit or drain is left", () => this.#upkeeper.finish());
    this.#site.note("verifying");
    await this.#whole();
    for (const workload of workloads) {
      await workload.settle?.(client);
      const groups = workload.groups ?? streamsOf(workload).map(({ name }) => name);
      for (const name of groups) await this.#verify(client, workload, name);
      await workload.conclude(client);
    }
    return { acknowledged: this.acknowledged, faults, endMs: world.nowMs, checked: this.#checked };
  }

  /** Restarts brokers that are down, and compares replicas that are at the same entry. */
  #supervise(): void {
    const { world } = this;
    world.after(100, () => this.#supervise());
    for (const machine of this.#machines) {
      if (world.chance.happens(this.#founded ? 0.35 : 0.8)) machine.start();
      for (const replica of machine.process?.engine.localReplicas() ?? []) {
        const { stream, position, messages, bytes, lastSequence, consumers, leader } = replica;
        // A leader is ahead of its log by the open entry. In memory, terms start again when every copy is lost.
        if (leader || replica.storage === "memory") continue;
        const key = `${stream} at ${position.term}/${position.index}`;
        const progress = consumers.map((consumer) => ({ ...consumer, counters: undefined }));
        const state = JSON.stringify({ messages, bytes, lastSequence, progress });
        assert.equal(state, this.#states.get(key) ?? state, `replicas of ${key} differ`);
        this.#states.set(key, state);
      }
    }
  }

  async #doHarm(streams: StreamDraft[], durationMs: number): Promise<number> {
    const { world } = this;
    const { chance } = world;
    const drawn = FAULTS.filter(() => chance.happens(0.5));
    const faults = this.#settings.faults ?? (drawn.length > 0 ? drawn : FAULTS);
    const pauseMs = chance.pick([100, 250, 600]);
    let count = 0;
    for (const endMs = world.nowMs + durationMs; world.nowMs < endMs; count++) {
      await world.sleep(chance.between(0, 2 * pauseMs));
      const fault = chance.pick(faults);
      // With fewer than three replicas, one harmed disk is no minority.
      const fewest = faults.some((each) => STORAGE_FAULTS.includes(each)) ? 3 : 1;
      if (fault === "reshape") this.#reshape(chance.pick(streams), fewest).catch((error) => world.fail(error));
      else if (fault === "permit" || fault === "drain" || fault === "locate") this.#upkeeper.begin(fault);
      else this.#saboteur.strike(fault);
    }
    return count;
  }

  #reshape(config: StreamDraft, fewest: number): Promise<unknown> {
    const { chance } = this.world;
    const client = this.newClient();
    const peer = chance.pick(this.#machines).name;
    const count = fewest + chance.below(this.#machines.length + 1 - fewest);
    const moves = chance.happens(0.4);
    this.#site.note(`fault: ${config.name} ${moves ? `leaves ${peer}` : `gets ${count} replicas`}`);
    if (moves) return client.json(`$JS.API.STREAM.PEER.REMOVE.${config.name}`, { peer });
    return client.json(`$JS.API.STREAM.UPDATE.${config.name}`, { ...config, num_replicas: count });
  }

  async until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
    const deadline = this.world.nowMs + RECOVERY_MS;
    for (; !(await holds()); await this.world.sleep(100)) assert(this.world.nowMs < deadline, `no recovery: ${what}`);
  }

  outwaitRequests(): Promise<void> {
    return this.world.sleep(PATIENCE_TICKS * TICK_MS);
  }

  #whole(): Promise<void> {
    return this.until("every broker is ready", () =>
      this.#machines.every(({ process }) => process && process.engine.notReadyReason() === undefined),
    );
  }

  /** Every replica must hold what was promised, so each leads in turn. */
  async #verify(client: Client, workload: Workload, name: string): Promise<void> {
    const group = async () => (await client.insist(`$JS.API.STREAM.INFO.${name}`)).cluster;
    let holders: string[] = [];
    await this.until(`${name} has all its replicas`, async () => {
      const { cluster, config } = await client.insist(`$JS.API.STREAM.INFO.${name}`);
      const { leader, replicas: followers = [] } = cluster;
      holders = [leader, ...followers.filter((each: any) => each.current).map((each: any) => each.name)];
      const copies = this.#machines.filter(({ process }) =>
        process?.engine.localReplicas().some(({ stream }) => stream === name),
      );
      return [holders.length, followers.length + 1, copies.length].every((count) => count === config.num_replicas);
    });
    const readEach = async () => {
      const copies: unknown[] = [];
      for (const preferred of holders) {
        await this.until(`${preferred} leads ${name}`, async () => {
          await client.json(`$JS.API.STREAM.LEADER.STEPDOWN.${name}`, { placement: { preferred } });
          const { leader, replicas = [] } = await group();
          // Balancing may have moved that replica since.
          const moved = this.#site.upkeep?.balance === true && !replicas.some((each: any) => each.name === preferred);
          return leader === preferred || moved;
        });
        copies.push(await workload.verify(client, name));
      }
      return copies;
    };
    let copies = await readEach();
    if (!copies.every((copy) => isDeepStrictEqual(copy, copies[0]))) {
      // A request that its client has given up on may still have been on its way. A real difference stays.
      await this.outwaitRequests();
      copies = await readEach();
    }
    for (const [position, copy] of copies.entries()) {
      assert.deepEqual(copy, copies[0], `${holders[position]} has another ${name} than ${holders[0]}`);
    }
  }
}

function streamsOf({ config, others = [] }: Workload): StreamDraft[] {
  return [config, ...others];
}
