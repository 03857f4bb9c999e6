import assert from "node:assert/strict";
import { Meter } from "../../../broker/bench/meter.ts";
import { createStream, publishing, stateOf, type OwnStream } from "../../../broker/bench/publishing.ts";
import { pullingBacklog } from "../../../broker/bench/pulling.ts";
import { SMALL } from "../rows.ts";
import { retrying, type Site } from "../site.ts";
import { MIB, peakBytes, resetPeak } from "../usage.ts";
import { atLeast, holds, shown, under } from "./findings.ts";
import { rateOf, RUNS_BYTES, secondsFor, STORED_BYTES, type Lab, type Study } from "./study.ts";

/** Several times what the cache of blocks holds. */
const REPLAYED_ALONE = 2_000_000;

/** One stream of one replica, which grows from size to size. */
export const MESSAGES: Study = {
  id: "messages",
  unit: "messages",
  sizes: [5_000_000, 50_000_000],
  quickSizes: [100_000, 1_000_000],
  diskBytes: (size) => size * STORED_BYTES + RUNS_BYTES,
  run: (lab, sizes) =>
    lab.on(1, async (site) => {
      const stream = await createStream(site.session, { replicas: 1 });
      const all = await lab.each(sizes, (size) => measureAt(lab, site, stream, size));
      const column = (field: keyof (typeof all)[0]) => all.map((each) => each[field]);
      return [
        shown("stored when the timed runs began", column("stored")),
        under("peak memory, publishing, MiB", column("publishingMib"), 200),
        under("peak memory, restart and replay, MiB", column("replayMib"), 200),
        holds("publishes a second", column("rate"), 0.9),
        under("from kill -9 to an ack, s", column("restartSeconds"), 2),
        atLeast("share of the rate left during a replay", column("liveShare"), 0.5),
        shown("replayed a second meanwhile", column("replayRate")),
        shown("replayed a second alone", column("replayAloneRate")),
      ];
    }),
};

async function measureAt(lab: Lab, site: Site, stream: OwnStream, size: number) {
  const [server] = site.servers.all;
  resetPeak(server);
  await publishCount(site, stream, Math.max(size - (await stateOf(site.session, stream)).messages, 0));
  const fillPeak = peakBytes(server);
  const stored = (await stateOf(site.session, stream)).messages;
  const alone = await lab.publish(site, stream);
  const restartSeconds = await crashAndRestart(lab, site, stream);
  const restartPeak = peakBytes(server);
  const before = await lab.publish(site, stream);
  const { live, replayRate } = await replayBesideLive(lab, site, stream);
  const replay = await pullingBacklog(site.session, stream, { ...SMALL, withoutAcks: true, messages: REPLAYED_ALONE });
  const replayed = await site.measure(replay, { warmUpMs: 0, durationMs: Infinity });
  return {
    stored,
    replayAloneRate: rateOf(replayed),
    rate: rateOf(alone),
    publishingMib: Math.max(fillPeak, alone.peakBytes) / MIB,
    replayMib: Math.max(restartPeak, live.peakBytes, replayed.peakBytes) / MIB,
    restartSeconds,
    liveShare: rateOf(live) / rateOf(before),
    replayRate,
  };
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
  let replayRate = NaN;
  const live = await site.measure(async (meter) => {
    const replayMeter = Meter.endingWith(meter);
    await Promise.all([publish(meter), replay(replayMeter).then(() => meter.finish())]);
    replayRate = replayMeter.finish().messagesPerSecond;
  }, lab.conditions.bounds);
  return { live, replayRate };
}
