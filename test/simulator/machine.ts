import { pino } from "pino";
import { CLUSTER_VERSION } from "../../broker/catalog/version.ts";
import { Mesh } from "../../broker/cluster/mesh/mesh.ts";
import { reportMended } from "../../broker/group/environment.ts";
import { serveJetStream } from "../../broker/jetstream/serve.ts";
import { createSinks } from "../../broker/jetstream/sink.ts";
import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";
import type { AccountSpace } from "../../broker/routing/account-space.ts";
import { Router } from "../../broker/routing/router.ts";
import { BROKER_FILE, loadBrokerId } from "../../broker/service/broker-id.ts";
import { Engine } from "../../broker/service/engine.ts";
import { Volume } from "./disk.ts";
import type { Wires } from "./network.ts";
import { Life, type World } from "./world.ts";

const PORT = 6222;

export interface Site {
  world: World;
  wires: Wires;
  names: string[];
  segmentBytes: number;
  cacheBytes: number;
  upkeep?: { rebuildAfterMs?: number; balance?: boolean };
  note(line: string): void;
}

export interface Process {
  life: Life;
  space: AccountSpace;
  engine: Engine;
  mesh: Mesh;
}

/** A host with a volume, on which the production broker runs from its mesh down to its files. */
export class Machine {
  readonly name: string;
  volume: Volume;
  mayFound = true;
  version = CLUSTER_VERSION;
  life: Life | undefined;
  /** Set while it serves. */
  process: Process | undefined;
  readonly #site: Site;

  constructor(site: Site, name: string) {
    this.#site = site;
    this.name = name;
    this.volume = new Volume(site.world.chance);
  }

  start(): void {
    if (this.life) return;
    const life = (this.life = new Life(this.#site.world));
    this.#boot(life).catch((error: NodeJS.ErrnoException) => this.#failed(life, error));
  }

  kill(powerCut = false): void {
    if (this.life) this.life.alive = false;
    this.life = this.process = undefined;
    this.#site.wires.unplug(this.name, powerCut);
    if (powerCut) this.volume.cutPower();
  }

  /** As on SIGTERM. */
  stop(): void {
    const { process, life } = this;
    this.process = undefined;
    if (!process) return;
    const stopping = async () => {
      await process.engine.close();
      await process.mesh.close();
      if (this.life === life) this.kill();
    };
    stopping().catch((error) => this.#site.world.fail(error));
  }

  /** A broker ends when its disk fails, or has no room to mend its id at the start. Any other error is a bug. */
  #failed(life: Life, error: NodeJS.ErrnoException): void {
    const idUnwritten = error.code === "ENOSPC" && error.message.includes(`/${BROKER_FILE}.`);
    if (error.code !== "EIO" && !idUnwritten) return this.#site.world.fail(error);
    this.#site.note(`${this.name} ends: ${error.message}`);
    life.after(1, () => this.kill());
  }

  async #boot(life: Life): Promise<void> {
    const { world, wires, names, segmentBytes, cacheBytes } = this.#site;
    const { name, mayFound } = this;
    const random = world.chance;
    const host = { clock: life, random, disk: this.volume.mount(life), network: wires.attach(name, life) };
    const write = (line: string) => {
      const { level, msg, err, ...fields } = JSON.parse(line);
      this.#site.note(`${name} [${level}] ${msg} ${JSON.stringify(fields)}`);
      // The mesh drops a connection whose frame made a handler throw, which would hide the bug.
      if (err) world.fail(new Error(`${name}: ${msg}: ${err.stack}`));
    };
    const logger = pino({ level: "debug", base: null, timestamp: false }, { write });
    const identity = { id: await loadBrokerId(host.disk, random, "/", reportMended(logger)), name, tags: [] };
    const router = new Router(random);
    const routes = names.map((other) => ({ host: other, port: PORT }));
    const cluster = { name: "simulated", secret: "", listen: { host: name, port: PORT }, routes };
    const mesh = new Mesh({ host, logger, router, identity, hasStreams: true, cluster });
    const options = { clock: life, random, logger, serverName: name, clusterName: cluster.name, domain: "" };
    const engine = await Engine.open({
      host,
      logger,
      identity,
      peers: mesh,
      spaces: router,
      sinks: createSinks(router, options),
      directory: "/",
      clusterName: cluster.name,
      mayFound,
      version: this.version,
      ...this.#site.upkeep,
      maxMemoryBytes: 2 ** 30,
      maxStorageBytes: 2 ** 30,
      segmentBytes,
      cacheBytes,
      scrubPace: { firstTicks: 10, pauseTicks: 30 },
      failed: (error) => this.#failed(life, error),
    });
    const space = router.space(DEFAULT_ACCOUNT);
    serveJetStream(DEFAULT_ACCOUNT, space, engine.account(DEFAULT_ACCOUNT), options);
    await mesh.start();
    if (life.alive) this.process = { life, space, engine, mesh };
  }
}
