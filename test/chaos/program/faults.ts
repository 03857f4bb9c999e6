import { setTimeout as delay } from "node:timers/promises";
import type { Dice } from "../../differential/dice.ts";
import type { Server } from "../../support/processes.ts";
import { flipBit, truncateFile, wipeVolume, type Damage } from "./damage.ts";
import type { Network } from "./network.ts";

export interface Scene {
  /** In random order, except that a stream's leader often comes first. */
  servers: readonly Server[];
  network: Network;
  dice: Dice;
  /** Called before the fault is ended, which may be what fails. */
  say: (what: string) => void;
}

/** Makes trouble, ends it, and returns the brokers whose files it harmed. */
type Fault = (scene: Scene) => Promise<readonly Server[]>;

export const FAULTS = {
  async kill({ servers, dice, say }) {
    const victims = dice.weighted([
      [3, minority(servers, dice)],
      [1, servers.slice(0, -1)],
      [1, servers],
    ]);
    say(`kill -9 ${names(victims)}`);
    await Promise.all(victims.map(({ child }) => child.kill()));
    await delay(dice.between(0, 3000));
    await Promise.all(victims.map((server) => server.start()));
    return [];
  },

  async freeze({ servers, dice, say }) {
    const victims = minority(servers, dice);
    say(`SIGSTOP ${names(victims)}`);
    for (const { child } of victims) child.signal("SIGSTOP");
    await delay(outageMs(dice));
    for (const { child } of victims) child.signal("SIGCONT");
    return [];
  },

  async partition({ servers, network, dice, say }) {
    const side = minority(servers, dice);
    const inside = (name: string): boolean => side.some((server) => server.name === name);
    const across = (from: string, to: string): boolean => inside(from) !== inside(to);
    const bridge = servers.at(-1)!.name;
    const [shape, isCut] = dice.pick<[string, typeof across]>(
      ["cut off", across],
      ["heard by no other", (from, to) => across(from, to) && inside(from)],
      ["hearing no other", (from, to) => across(from, to) && inside(to)],
      [`cut off from all but ${bridge}`, (from, to) => across(from, to) && from !== bridge && to !== bridge],
    );
    say(`${names(side)} ${shape}`);
    network.cut(isCut);
    await delay(outageMs(dice));
    network.heal();
    return [];
  },

  flip: (scene) => harm(scene, flipBit),
  truncate: (scene) => harm(scene, truncateFile),
  wipe: (scene) => harm(scene, wipeVolume),
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;
export const FAULT_NAMES = Object.keys(FAULTS) as FaultName[];

/** The victims are down meanwhile, so that their start reads what no running broker would look at again. */
async function harm({ servers, dice, say }: Scene, damage: Damage): Promise<readonly Server[]> {
  const victims = minority(servers, dice);
  await Promise.all(victims.map(({ child }) => child.kill()));
  for (const { name, directory } of victims) say(`${name}: ${await damage(directory, dice)}`);
  await Promise.all(victims.map((server) => server.start()));
  return victims;
}

function minority(servers: readonly Server[], dice: Dice): readonly Server[] {
  return servers.slice(0, dice.between(1, Math.floor((servers.length - 1) / 2)));
}

/** From less than an election timeout to more than it takes brokers to drop a silent connection. */
function outageMs(dice: Dice): number {
  return dice.weighted([
    [5, dice.between(200, 4000)],
    [1, dice.between(10_000, 12_000)],
  ]);
}

function names(servers: readonly Server[]): string {
  return servers.map(({ name }) => name).join(", ");
}
