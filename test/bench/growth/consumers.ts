import assert from "node:assert/strict";
import { KEY_DIGITS } from "../../../broker/bench/digits.ts";
import { Keys } from "../../../broker/bench/payload.ts";
import { createStream, type OwnStream } from "../../../broker/bench/publishing.ts";
import { Client } from "../../../broker/client/client.ts";
import { retrying, type Site } from "../site.ts";
import { flat, shown, under } from "./findings.ts";
import { inParallel, rateOf, RUNS_BYTES, secondsFor, type Study } from "./study.ts";

const CREATED_AT_ONCE = 64;
/** A publish that reached the dead leader is never answered. */
const RETRY_MS = 100;

/** Durable consumers of one stream with three replicas. Each message matches one of them, and none is pulling. */
export const CONSUMERS: Study = {
  id: "consumers",
  unit: "consumers",
  sizes: [500, 5000],
  quickSizes: [50, 500],
  diskBytes: () => 2 * RUNS_BYTES,
  run: (lab, sizes) =>
    lab.onEach(sizes, 3, async (sites) => {
      const all = await lab.each(sizes, async (size, at) => {
        const site = sites[at];
        const stream = await createStream(site.session, { replicas: 3 });
        const creation = await secondsFor(() => inParallel(size, CREATED_AT_ONCE, (key) => create(site, stream, key)));
        return { site, stream, creation, keys: new Keys(size) };
      });
      const runs = await lab.inTurns(
        all.map(
          ({ site, stream, keys }) =>
            () =>
              lab.publishOnce(site, stream, { keys }),
        ),
      );
      const failovers = await lab.each(sizes, (_, at) =>
        lab.typical(() => failOver(sites[at], all[at].stream), Number),
      );
      return [
        flat(
          "brokers' CPU for a publish, µs",
          runs.map((run) => run.serverMicrosPerMessage),
          1.25,
        ),
        shown("publishes a second", runs.map(rateOf)),
        under(
          "creating them all, s",
          all.map(({ creation }) => creation),
          10,
        ),
        flat("from the leader's kill to an ack and a delivery, s", failovers, 1.25),
      ];
    }),
};

function subjectOf(stream: OwnStream, key: number): string {
  return `${stream.subject}.${String(key).padStart(KEY_DIGITS, "0")}`;
}

function create({ session }: Site, stream: OwnStream, key: number): Promise<unknown> {
  const config = { durable_name: `c${key}`, filter_subject: subjectOf(stream, key), ack_policy: "explicit" };
  return session.api(`CONSUMER.CREATE.${stream.name}.c${key}`, { stream_name: stream.name, config });
}

async function failOver(site: Site, stream: OwnStream): Promise<number> {
  const leaderOf = () => site.session.leaderOf(`STREAM.INFO.${stream.name}`);
  const leader = site.servers.named(await leaderOf());
  const survivor = site.servers.all.find((server) => server !== leader)!;
  await site.connect(survivor);
  const [writer, reader] = await Promise.all([
    Client.connect(site.optionsFor(survivor, RETRY_MS)),
    Client.connect(site.optionsFor(survivor)),
  ]);
  try {
    const seconds = await secondsFor(async () => {
      await leader.child.kill();
      await retrying(() => writer.store({ subject: subjectOf(stream, 0), headers: [], body: new Uint8Array() }));
      const { value: delivery } = await reader.pull(stream.name, "c0", 1, "+ACK").next();
      assert.equal(delivery?.subject, subjectOf(stream, 0), "a delivery after the failover");
    });
    await leader.start();
    await retrying(leaderOf);
    await site.settle();
    return seconds;
  } finally {
    await Promise.all([writer.close(), reader.close()]);
  }
}
