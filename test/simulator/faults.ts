import { Volume } from "./disk.ts";
import type { Machine, Site } from "./machine.ts";

export const FAULTS = [
  "kill",
  "powerCut",
  "blackout",
  "stop",
  "freeze",
  "partition",
  "oneWay",
  "reset",
  "lossy",
  "slowDisk",
  "failedSync",
  "fullDisk",
  "clockJump",
  "reshape",
  "permit",
  "drain",
  "locate",
  "flipBit",
  "truncateFile",
  "deleteFile",
  "wipe",
] as const;
export type Fault = (typeof FAULTS)[number];

export const STORAGE_FAULTS: readonly Fault[] = ["flipBit", "truncateFile", "deleteFile", "wipe"];

/** Does harm, and undoes what time undoes. Stored data is harmed only on a minority, chosen at the start. */
export class Saboteur {
  readonly #site: Site;
  readonly #machines: Machine[];
  readonly #unlucky: Machine;
  readonly #skewsMs = [0];
  #lasting = 0;

  constructor(site: Site, machines: Machine[]) {
    this.#site = site;
    this.#machines = machines;
    this.#unlucky = site.world.chance.pick(machines);
  }

  get quiet(): boolean {
    return this.#lasting === 0;
  }

  /** How far apart any two clocks have been. */
  get clockSpreadMs(): number {
    return Math.max(...this.#skewsMs) - Math.min(...this.#skewsMs);
  }

  strike(fault: Exclude<Fault, "reshape" | "permit" | "drain" | "locate">): void {
    const { world, wires } = this.#site;
    const { chance } = world;
    const storage = STORAGE_FAULTS.includes(fault);
    const machine = storage ? this.#unlucky : this.#victim();
    const { volume, life, name } = machine;
    const undo = (action: () => void) => {
      this.#lasting++;
      world.after(chance.happens(0.3) ? chance.between(0, 100) : chance.between(100, 3000), () => {
        this.#lasting--;
        action();
      });
    };
    this.#site.note(`fault: ${fault} on ${name}`);
    switch (fault) {
      case "kill":
      case "powerCut":
        return machine.kill(fault === "powerCut");
      case "blackout":
        return this.#machines.forEach((each) => each.kill(true));
      case "stop":
        return machine.stop();
      case "freeze":
        life?.freeze();
        return undo(() => life?.thaw());
      case "partition":
      case "oneWay": {
        const others = this.#machines.filter((each) => each !== machine && chance.happens(0.85));
        const pairs = others.map((other) => [`${name}>${other.name}`, `${other.name}>${name}`]);
        const ways = pairs.flatMap((pair) => (fault === "partition" ? pair : [chance.pick(pair)]));
        for (const way of ways) wires.blocked.add(way);
        return undo(() => ways.forEach((way) => wires.blocked.delete(way)));
      }
      case "reset":
        return chance.pick([...wires.ends, undefined])?.destroy();
      case "lossy":
        wires.lossRate = 0.1;
        return undo(() => (wires.lossRate = 0));
      case "slowDisk":
        volume.slowness = chance.between(10, 200);
        return undo(() => (volume.slowness = 1));
      case "failedSync":
        volume.failing = true;
        return undo(() => (volume.failing = false));
      case "fullDisk":
        volume.capacityBytes = volume.usedBytes + chance.below(20_000);
        return undo(() => (volume.capacityBytes = Infinity));
      case "clockJump":
        if (life) this.#skewsMs.push((life.skewMs = chance.between(-20_000, 20_000)));
        return;
      case "wipe":
        machine.kill();
        machine.volume = new Volume(chance);
        return;
      default:
        return this.#harmFile(fault, machine);
    }
  }

  /** Mostly a broker that leads something, since that is where it hurts. */
  #victim(): Machine {
    const { chance } = this.#site.world;
    const leaders = this.#machines.filter(({ process }) =>
      process?.engine.localReplicas().some(({ leader }) => leader),
    );
    return chance.pick(leaders.length > 0 && chance.happens(0.7) ? leaders : this.#machines);
  }

  /** Bits also flip under a running broker. Files are cut or lost while it is down. */
  #harmFile(fault: Fault, machine: Machine): void {
    const { chance } = this.#site.world;
    if (fault !== "flipBit" || chance.happens(0.5)) machine.kill(chance.happens(0.5));
    const files = [...machine.volume.files()].filter(([path, { size }]) => size > 0 && !path.includes(".damaged"));
    if (files.length === 0) return;
    const [path, file] = chance.pick(files);
    const at = chance.below(file.size);
    this.#site.note(`  ${path} at ${at} of ${file.size}`);
    if (fault === "flipBit") file.bytes[at] ^= 1 << chance.below(8);
    else if (fault === "truncateFile") file.resize(at);
    else machine.volume.erase(path);
  }
}
