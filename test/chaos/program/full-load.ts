import { availableParallelism, cpus } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import { AckPolicy, RetentionPolicy } from "@nats-io/jetstream";
import { drain, fill } from "./load.ts";
import { TestBed, type Setting } from "./test-bed.ts";

const CONSUMER = "worker";

/**
 * Each of three brokers leads a work queue, which is filled and drained through the other two by raw
 * clients; the official one could not keep the brokers busy. Says whether no leader changed.
 */
export async function countElections(setting: Setting, durationMs: number): Promise<boolean> {
  const bed = await TestBed.start(setting, 3);
  try {
    const servers = bed.servers.all;
    const streams = servers.map(({ name }) => `LOAD_${name}`);
    for (const [position, name] of streams.entries()) {
      await bed.addStream({ name, retention: RetentionPolicy.Workqueue });
      const worker = { durable_name: CONSUMER, ack_policy: AckPolicy.Explicit, max_ack_pending: -1 };
      await bed.until("the worker exists", () => bed.manager.consumers.add(name, worker));
      await bed.moveLeader(name, servers[position]);
    }
    await bed.untilWhole();

    const before = { elections: await electionsSoFar(bed), ...cpuTimes() };
    const load = streams.flatMap((stream, position) => [
      fill(servers[(position + 1) % 3].port, stream),
      drain(servers[(position + 2) % 3].port, stream, CONSUMER),
    ]);
    const failure = await Promise.race([delay(durationMs), Promise.all(load).then(undefined, (error: Error) => error)]);
    const after = { elections: await electionsSoFar(bed), ...cpuTimes() };

    let stored = 0;
    let consumed = 0;
    for (const stream of streams) {
      const { state } = await bed.until(`${stream} answers`, () => bed.manager.streams.info(stream));
      stored += state.last_seq;
      consumed += state.last_seq - state.messages;
    }
    const elections = after.elections - before.elections;
    const busyPercent = Math.round((100 * (after.busyMs - before.busyMs)) / (after.totalMs - before.totalMs));
    setting.print(
      `${elections} elections in ${Math.round((after.atMs - before.atMs) / 1000)} s, with ${stored} messages stored, ` +
        `${consumed} consumed and ${availableParallelism()} cores ${busyPercent}% busy`,
    );
    if (failure instanceof Error) setting.print(`FAILED: the load ended early, because ${failure.message}`);
    return elections === 0 && !(failure instanceof Error);
  } finally {
    await bed.remove();
  }
}

async function electionsSoFar(bed: TestBed): Promise<number> {
  let elections = 0;
  for (const server of bed.servers.all) {
    const metrics = await (await server.monitor("/metrics")).text();
    const counters = [...metrics.matchAll(/^millrace_stream_elections_total\S* (\d+)$/gm)];
    if (counters.length === 0) throw new Error(`${server.name} reports no count of elections`);
    for (const [, count] of counters) elections += Number(count);
  }
  return elections;
}

function cpuTimes(): { atMs: number; busyMs: number; totalMs: number } {
  const times = cpus().map((cpu) => cpu.times);
  const busyMs = times.reduce((sum, { user, nice, sys, irq }) => sum + user + nice + sys + irq, 0);
  return { atMs: performance.now(), busyMs, totalMs: times.reduce((sum, { idle }) => sum + idle, busyMs) };
}
