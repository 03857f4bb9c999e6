import { setTimeout as delay } from "node:timers/promises";
import { createStream, publishingToAll, type OwnStream } from "../../../broker/bench/publishing.ts";
import { SMALL } from "../rows.ts";
import type { Site } from "../site.ts";
import { cpuMs, diskWriteBytes, MIB, sum } from "../usage.ts";
import { atLeast, none, shown, under } from "./findings.ts";
import { inParallel, probe, rateOf, RUNS_BYTES, secondsFor, type Study } from "./study.ts";

const CREATED_AT_ONCE = 16;
/** For each busy stream, on a connection of its own: a small window, and that of the one stream. */
const WINDOWS = [64, SMALL.inFlight];

/** Streams of three replicas on three brokers. As many are busy as the first size has. */
export const STREAMS: Study = {
  id: "streams",
  unit: "streams",
  sizes: [200, 2000],
  quickSizes: [20, 200],
  diskBytes: (size) => 3 * size * MIB + 6 * RUNS_BYTES,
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
        const toAll = (inFlight: number) => async () =>
          site.measure(await publishingToAll(site.session, streams.slice(0, busy), { ...SMALL, inFlight }), bounds);
        const [one, ...many] = (
          await lab.inTurns([() => lab.publishOnce(site, streams[0]), ...WINDOWS.map(toAll)])
        ).map(rateOf);
        return { creation, ...idle, residentMib: resident / MIB, one, shares: many.map((rate) => rate / one) };
      }),
    );
    const column = (field: Exclude<keyof (typeof all)[0], "shares">) => all.map((each) => each[field]);
    return [
      shown("creating them all, s", column("creation")),
      under("idle: the busiest broker, % of a core", column("percent"), 2),
      none("idle: written to the disk, B", column("writtenBytes")),
      shown("idle: the largest broker, MiB", column("residentMib")),
      shown("publishes a second, one stream", column("one")),
      ...WINDOWS.map((window, at) =>
        atLeast(
          `${busy} with ${window} in flight each, as a share of that`,
          all.map(({ shares }) => shares[at]),
          0.5,
        ),
      ),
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
