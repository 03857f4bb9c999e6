import { createStream } from "../../../broker/bench/publishing.ts";
import { SMALL } from "../rows.ts";
import { MIB } from "../usage.ts";
import { flat, holds, shown } from "./findings.ts";
import { rateOf, RUNS_BYTES, type Study } from "./study.ts";

/** Eight publishers that offer far more than the broker can take, after the usual window. */
export const SATURATION: Study = {
  id: "saturation",
  unit: "in flight",
  sizes: [SMALL.inFlight, 50_000, 500_000],
  quickSizes: [SMALL.inFlight, 10_000, 100_000],
  diskBytes: () => 3 * RUNS_BYTES,
  async run(lab, sizes) {
    const findings = await lab.each([1, 3], async (replicas) => {
      const all = await lab.on(replicas, (site) =>
        lab.each(sizes, async (inFlight) => {
          const stream = await createStream(site.session, { replicas });
          const measurement = await lab.publish(site, stream, { inFlight, connections: 8 });
          await site.session.clear();
          await site.settle();
          return measurement;
        }),
      );
      const name = replicas === 1 ? "1 replica" : `${replicas} replicas`;
      const [peaks, waits] = [all.map(({ peakBytes }) => peakBytes / MIB), all.map(({ p99Ms }) => p99Ms)];
      return [
        holds(`${name}: publishes a second`, all.map(rateOf), 0.9),
        flat(`${name}: peak memory, MiB`, peaks, 2),
        shown(`${name}: p99 wait, ms`, waits),
      ];
    });
    return findings.flat();
  },
};
