import { setTimeout as delay } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { median } from "../../bench/statistics.ts";
import { Pauses } from "./pauses.ts";
import { REQUEST_TIMEOUT_MS, TestBed, type Setting } from "./test-bed.ts";

const STREAM = "FAILOVER";
const PUBLISH_EVERY_MS = 2;
const WARM_UP_ACKS = 200;

const SIGNALS = [
  { signal: "SIGKILL", targetMs: 1500 },
  { signal: "SIGTERM", targetMs: 200 },
] as const;

/** Says whether every median met its target. */
export async function measureFailover(setting: Setting, rounds: number): Promise<boolean> {
  const bed = await TestBed.start(setting, 3);
  let passed = true;
  try {
    await bed.addStream({ name: STREAM });
    for (const { signal, targetMs } of SIGNALS) {
      for (const clientOn of ["follower", "leader"] as const) {
        const pausesMs: number[] = [];
        while (pausesMs.length < rounds) pausesMs.push(await measurePause(bed, signal, clientOn));
        passed &&= median(pausesMs) <= targetMs;
        const result = `median ${median(pausesMs)} ms, target ${targetMs} ms`;
        setting.print(`${signal} of the leader, client on the ${clientOn}: ${result} (${pausesMs.join(", ")})`);
      }
    }
  } finally {
    await bed.remove();
  }
  return passed;
}

/** The longest gap between acks, from the signal until a publish made after the leader's exit is acknowledged. */
async function measurePause(bed: TestBed, signal: NodeJS.Signals, clientOn: "follower" | "leader"): Promise<number> {
  await bed.untilWhole();
  const leader = await bed.leaderOf(STREAM);
  const follower = bed.servers.all.find((server) => server !== leader);
  const connection = await bed.connect(clientOn === "leader" ? leader : follower);
  const client = jetstream(connection, { timeout: 10 * REQUEST_TIMEOUT_MS });
  const pauses = new Pauses();
  let sent = 0;
  let newestAcknowledged = 0;
  // Publishing does not wait for acks, so the client's own timeout is no part of the pause.
  const publishing = setInterval(() => {
    const number = ++sent;
    const acknowledged = (): void => {
      pauses.acknowledged();
      newestAcknowledged = Math.max(newestAcknowledged, number);
    };
    client.publish(STREAM, "x").then(acknowledged, () => {});
  }, PUBLISH_EVERY_MS);
  const untilAcknowledged = async (number: number): Promise<void> => {
    const deadline = AbortSignal.timeout(30 * REQUEST_TIMEOUT_MS);
    while (newestAcknowledged < number) {
      if (deadline.aborted) throw new Error(`publishes were not acknowledged, around ${signal} of ${leader.name}`);
      await delay(PUBLISH_EVERY_MS);
    }
  };

  try {
    await untilAcknowledged(WARM_UP_ACKS);
    pauses.takeLongestMs();
    await leader.child.kill(signal);
    await untilAcknowledged(sent + 1);
    return pauses.takeLongestMs();
  } finally {
    clearInterval(publishing);
    await connection.close();
    if (!leader.child.alive) await leader.start();
  }
}
