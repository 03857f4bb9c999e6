import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Launch, Site } from "./site.ts";

export interface Profile {
  nodes: { id: number; hitCount?: number; positionTicks?: unknown }[];
  startTime: number;
  endTime: number;
  samples: number[];
  timeDeltas: number[];
}

export function profiled(launch: Launch): Launch {
  const [node, ...rest] = launch.serve;
  return { ...launch, serve: [node, "--cpu-prof", `--cpu-prof-dir=${launch.directory}`, ...rest] };
}

/** Stops the brokers cleanly, and keeps the timed part of each one's profile as `PREFIX-NAME.cpuprofile`. */
export async function saveProfiles(site: Site, launch: Launch, directory: string, prefix: string): Promise<void> {
  const { all } = site.servers;
  await Promise.all(all.map(({ child }) => child.kill("SIGTERM")));
  await mkdir(directory, { recursive: true });
  const files = await readdir(launch.directory);
  for (const { name, child } of all) {
    // The 0 is the main thread.
    const file = files.find((each) => RegExp(`^CPU\\.\\d+\\.\\d+\\.${child.pid}\\.0\\.`).test(each));
    if (!file) throw new Error(`${name} left no profile`);
    const whole: Profile = JSON.parse(await readFile(join(launch.directory, file), "utf8"));
    const role = all.length === 1 || name === site.leader ? "leader" : `follower-${name}`;
    await writeFile(join(directory, `${prefix}-${role}.cpuprofile`), JSON.stringify(cut(whole, site.timed)));
    await rm(join(launch.directory, file));
  }
}

export function cut(profile: Profile, { begin, end }: Site["timed"]): Profile {
  const samples: number[] = [];
  const timeDeltas: number[] = [];
  const hits = new Map<number, number>();
  let time = profile.startTime;
  let last = begin;
  for (const [at, id] of profile.samples.entries()) {
    time += profile.timeDeltas[at];
    if (time < begin || time > end) continue;
    samples.push(id);
    timeDeltas.push(time - last);
    hits.set(id, (hits.get(id) ?? 0) + 1);
    last = time;
  }
  // The ticks of each line have no times, and so stay those of the whole run.
  const nodes = profile.nodes.map((node) => ({ ...node, hitCount: hits.get(node.id) ?? 0 }));
  return { nodes, startTime: begin, endTime: end, samples, timeDeltas };
}
