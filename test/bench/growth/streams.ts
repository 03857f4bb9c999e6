import { setTimeout as delay } from "node:timers/promises";
import { createStream, publishingToAll, type OwnStream } from "../../../broker/bench/publishing.ts";
import { SMALL } from "../rows.ts";
import type { Site } from "../site.ts";
import { cpuMs, diskWriteBytes, MIB, sum } from "../usage.ts";
import { atLeast, none, shown, under } from "./findings.ts";
import { inParallel, probe, rateOf, RUNS_BYTES, secondsFor, type Study } from "./study.ts";

const CREATED_AT_ONCE = 16;
/** For each busy stream, on a connection of its own. */
const IN_FLIGHT = 64;

/** Streams of three replicas on three brokers. As many are busy as the first size has. */
export const STREAMS: Study = {
  id: "streams",
  unit: "streams",
  sizes: [200, 2000],
  quickSizes: [20, 200],
  diskBytes: (size) => 3 * size * MIB + 3 * RUNS_BYTES,
  async run(lab, sizes) {
    const { idleMs, bounds } = lab.conditions;
    const [busy] = sizes;
    const all = await lab.each(sizes, (size) =>
      lab.on(3, async (site) => {
        const streams: OwnStream[] = [];
        const create = async () => streams.push(await createStream(site.session, { replicas: 3 }));
        const creation = await secondsFor(() => inParallel(size, CREATED_AT_ONCE, create));
        await delay(idleMs);
        const idle = await idleCost(site, idleMs);
        const resident = Math.max(
          ...(await Promise.all(site.servers.all.map(probe))).map((each) => each.residentBytes),
        );
        const one = await lab.publish(site, streams[0]);
        const traffic = { ...SMALL, inFlight: IN_FLIGHT };
        const many = await lab.warmed(async () =>
          site.measure(await publishingToAll(site.session, streams.slice(0, busy), traffic), bounds),
        );
        const rates = { one: rateOf(one), many: rateOf(many), share: rateOf(many) / rateOf(one) };
        return { creation, ...idle, residentMib: resident / MIB, ...rates };
      }),
    );
    const column = (field: keyof (typeof all)[0]) => all.map((each) => each[field]);
    return [
      shown("creating them all, s", column("creation")),
      under("idle: the busiest broker, % of a core", column("percent"), 2),
      none("idle: written to the disk, B", column("writtenBytes")),
      shown("idle: the largest broker, MiB", column("residentMib")),
      shown("publishes a second, one stream", column("one")),
      shown(`publishes a second, ${busy} with ${IN_FLIGHT} in flight each`, column("many")),
      atLeast("that as a share of one stream's", column("share"), 0.5),
    ];
  },
};

async function idleCost({ servers: { all } }: Site, idleMs: number) {
  const [cpuBefore, writtenBefore] = [all.map(cpuMs), sum(all.map(diskWriteBytes))];
  const seconds = await secondsFor(() => delay(idleMs));
  return {
    percent: Math.max(...all.map((server, at) => cpuMs(server) - cpuBefore[at])) / (10 * seconds),
    writtenBytes: sum(all.map(diskWriteBytes)) - writtenBefore,
  };
}
