import { Meter } from "../../../broker/bench/meter.ts";
import { Keys } from "../../../broker/bench/payload.ts";
import { createStream, publishing } from "../../../broker/bench/publishing.ts";
import { SMALL } from "../rows.ts";
import { shown, under } from "./findings.ts";
import { probe, RUNS_BYTES, STORED_BYTES, type Lab, type Study } from "./study.ts";

/** A stream with a message on each subject, less another broker's with as many messages on one. */
export const SUBJECTS: Study = {
  id: "subjects",
  unit: "subjects",
  sizes: [100_000, 1_000_000],
  quickSizes: [20_000, 200_000],
  diskBytes: (size) => size * STORED_BYTES,
  async run(lab, sizes) {
    const all = await lab.each(sizes, async (size) => {
      const [one, many] = [await memoryWith(lab, size, 1), await memoryWith(lab, size, size)];
      return {
        retained: (many.retainedBytes - one.retainedBytes) / size,
        resident: (many.residentBytes - one.residentBytes) / size,
      };
    });
    const column = (field: keyof (typeof all)[0]) => all.map((each) => each[field]);
    return [under("heap and buffers for each, B", column("retained"), 200), shown("resident, B", column("resident"))];
  },
};

function memoryWith(lab: Lab, messages: number, subjects: number) {
  return lab.on(1, async ({ session, servers }) => {
    const stream = await createStream(session, { replicas: 1 });
    const fill = await publishing(session, stream, { ...SMALL, messages, keys: new Keys(subjects, "in turn") });
    await fill(Meter.untimed());
    return probe(servers.all[0]);
  });
}

/** Each has a subscription, and stays open after it has had one publish acknowledged. */
export const CONNECTIONS: Study = {
  id: "connections",
  unit: "connections",
  sizes: [1000, 10_000],
  quickSizes: [200, 2000],
  diskBytes: () => RUNS_BYTES,
  async run(lab, sizes) {
    const all = await lab.each(sizes, (size) =>
      lab.on(1, async (site) => {
        const [server] = site.servers.all;
        const stream = await createStream(site.session, { replicas: 1 });
        const before = await probe(server);
        const traffic = { ...SMALL, connections: size, inFlight: size, messages: size, staysConnected: true };
        const run = await publishing(site.session, stream, traffic);
        await run(Meter.untimed());
        const after = await probe(server);
        return {
          resident: (after.residentBytes - before.residentBytes) / size / 1024,
          retained: (after.retainedBytes - before.retainedBytes) / size / 1024,
        };
      }),
    );
    const column = (field: keyof (typeof all)[0]) => all.map((each) => each[field]);
    return [
      under("resident for each, KiB", column("resident"), 30),
      shown("heap and buffers, KiB", column("retained")),
    ];
  },
};
