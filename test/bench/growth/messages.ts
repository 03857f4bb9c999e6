import assert from "node:assert/strict";
import { Meter } from "../../../broker/bench/meter.ts";
import { createStream, publishing, stateOf, type OwnStream } from "../../../broker/bench/publishing.ts";
import { pullingBacklog } from "../../../broker/bench/pulling.ts";
import { SMALL } from "../rows.ts";
import { retrying, type Site } from "../site.ts";
import { MIB, peakBytes } from "../usage.ts";
import { atLeast, holds, shown, under } from "./findings.ts";
import { rateOf, RUNS_BYTES, secondsFor, STORED_BYTES, type Lab, type Study } from "./study.ts";

/** A replay lasts as long as this many runs, so that its memory has time to grow. */
const REPLAY_RUNS = 8;

/** One stream of one replica for each size, on a broker of its own. */
export const MESSAGES: Study = {
  id: "messages",
  unit: "messages",
  sizes: [5_000_000, 50_000_000],
  quickSizes: [100_000, 1_000_000],
  diskBytes: (size) => 1.1 * size * STORED_BYTES + 3 * RUNS_BYTES,
  run: (lab, sizes) =>
    lab.onEach(sizes, 1, async (sites) => {
      const filled = await lab.each(sizes, (size, at) => fill(sites[at], size));
      const runs = await lab.inTurns(
        filled.map(
          ({ site, stream }) =>
            () =>
              lab.publishOnce(site, stream),
        ),
      );
      const publishingMib = filled.map(({ fillPeak }, at) => Math.max(fillPeak, runs[at].peakBytes) / MIB);
      const all = await lab.each(sizes, (_, at) => restartAndReplay(lab, filled[at]));
      const column = (field: keyof (typeof all)[0]) => all.map((each) => each[field]);
      return [
        under("peak memory, publishing, MiB", publishingMib, 200),
        under("peak memory, restart and replay, MiB", column("replayMib"), 200),
        holds("publishes a second", runs.map(rateOf), 0.9),
        under("from kill -9 to an ack, s", column("restartSeconds"), 2),
        atLeast("share of the rate left during a replay", column("liveShare"), 0.5),
        shown("replayed a second meanwhile", column("replayRate")),
      ];
    }),
};

interface Filled {
  site: Site;
  stream: OwnStream;
  fillPeak: number;
}

async function fill(site: Site, size: number): Promise<Filled> {
  const stream = await createStream(site.session, { replicas: 1 });
  await publishCount(site, stream, size);
  assert.equal((await stateOf(site.session, stream)).messages, size);
  return { site, stream, fillPeak: peakBytes(site.servers.all[0]) };
}

async function restartAndReplay(lab: Lab, { site, stream }: Filled) {
  const restartSeconds = await crashAndRestart(lab, site, stream);
  const restartPeak = peakBytes(site.servers.all[0]);
  const before = await lab.publish(site, stream);
  const { live, replayRate } = await replayBesideLive(lab, site, stream);
  const replayMib = Math.max(restartPeak, live.peakBytes) / MIB;
  return { replayMib, restartSeconds, liveShare: rateOf(live) / rateOf(before), replayRate };
}

async function publishCount(site: Site, stream: OwnStream, messages: number): Promise<void> {
  const run = await publishing(site.session, stream, { ...SMALL, messages });
  await run(Meter.untimed());
}

/** The kill comes in the middle of publishing. */
async function crashAndRestart(lab: Lab, site: Site, stream: OwnStream): Promise<number> {
  const [server] = site.servers.all;
  const before = (await stateOf(site.session, stream)).messages;
  const run = await publishing(site.session, stream, SMALL);
  const meter = Meter.untimed();
  const killer = setTimeout(() => server.child.signal("SIGKILL"), lab.conditions.bounds.warmUpMs);
  const failure: unknown = await run(meter).catch((error: unknown) => error);
  clearTimeout(killer);
  if (!/connection/.test(String(failure))) throw failure;
  const seconds = await secondsFor(async () => {
    await server.child.ended;
    await server.start();
    await site.connect(server);
    await retrying(() => publishCount(site, stream, 1));
  });
  assert((await stateOf(site.session, stream)).messages > before + meter.total, "acknowledged messages were lost");
  return seconds;
}

/** The replay reads as fast as it can, without acks. Whichever ends first ends the other. */
async function replayBesideLive(lab: Lab, site: Site, stream: OwnStream) {
  const replay = await pullingBacklog(site.session, stream, { ...SMALL, withoutAcks: true });
  const publish = await publishing(site.session, stream, SMALL);
  const { bounds } = lab.conditions;
  let replayRate = NaN;
  const live = await site.measure(
    async (meter) => {
      const replayMeter = Meter.endingWith(meter);
      await Promise.all([publish(meter), replay(replayMeter).then(() => meter.finish())]);
      replayRate = replayMeter.finish().messagesPerSecond;
    },
    { ...bounds, durationMs: REPLAY_RUNS * bounds.durationMs },
  );
  return { live, replayRate };
}
