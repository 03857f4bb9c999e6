import { ClientFailure } from "../client/failures.ts";
import { broadcasting, requesting } from "./core.ts";
import { createBucket, fillBucket, getting, putting } from "./key-value.ts";
import { Meter, type Bounds, type Figures } from "./meter.ts";
import { Keys } from "./payload.ts";
import { createStream, publishing, type Storage } from "./publishing.ts";
import { LEAD_WINDOWS, pullingBacklog, pullingLive } from "./pulling.ts";
import { isRefusal, uniqueToken, type Session } from "./session.ts";
import { SUBJECT_ROOT, type Run, type Traffic } from "./workload.ts";

/** More than a broker counts for a message's subject and record. */
const OVERHEAD_BYTES = 128;

export interface Store {
  replicas: number;
  inMemory: boolean;
  maxBytes: number;
}

/** What `millrace bench` can be asked for. */
export type Job =
  | { kind: "pub"; store: Store; connections: number; subjects: number; messageIds: boolean }
  | { kind: "pull"; store: Store; live: boolean }
  | { kind: "kv"; store: Store; keys: number }
  | { kind: "core"; subscribers: number }
  | { kind: "request" };

export interface JobResult extends Figures {
  workload: string;
}

export interface JobSetting {
  session: Session;
  traffic: Traffic;
  bounds: Bounds;
  /** Called as each step begins. */
  onStep(name: string, meter: Meter): void;
}

/** Leaves its streams for the session to clear. */
export async function runJob(job: Job, setting: JobSetting): Promise<JobResult[]> {
  const { session, traffic } = setting;
  switch (job.kind) {
    case "pub": {
      const { connections, messageIds, subjects } = job;
      const stream = await createStream(session, storageOf(job.store));
      const keys = subjects > 1 ? new Keys(subjects) : undefined;
      const run = await publishing(session, stream, { ...traffic, connections, messageIds, keys });
      return [await measure("publish", run, setting)];
    }
    case "pull":
      return [await (job.live ? pullLive : pullBacklog)(job.store, setting)];
    case "kv":
      return putAndGet(job.store, job.keys, setting);
    case "core": {
      const run = await broadcasting(session, await freeSubject(session), { ...traffic, subscribers: job.subscribers });
      return [await measure("core", run, setting)];
    }
    case "request":
      return [await measure("request", await requesting(session, await freeSubject(session), traffic), setting)];
  }
}

async function measure(workload: string, run: Run, setting: JobSetting): Promise<JobResult> {
  const meter = new Meter(setting.bounds);
  setting.onStep(workload, meter);
  await run(meter);
  return { workload, ...meter.finish() };
}

async function pullBacklog(store: Store, setting: JobSetting): Promise<JobResult> {
  const { session, traffic, bounds } = setting;
  checkRoom(store, traffic, traffic.messages ?? 1, "the backlog");
  const stream = await createStream(session, storageOf(store));
  const fill = await publishing(session, stream, { ...traffic, messages: traffic.messages ?? roomIn(store, traffic) });
  const fillBounds = { warmUpMs: 0, durationMs: bounds.warmUpMs + bounds.durationMs };
  await measure("storing a backlog", fill, { ...setting, bounds: fillBounds });
  return measure("pull", await pullingBacklog(session, stream, traffic), setting);
}

async function pullLive(store: Store, setting: JobSetting): Promise<JobResult> {
  const { session, traffic } = setting;
  checkRoom(store, traffic, 2 * LEAD_WINDOWS * traffic.inFlight, "the messages in flight");
  const stream = await createStream(session, storageOf(store));
  return measure("pull live", await pullingLive(session, stream, traffic), setting);
}

async function putAndGet(store: Store, keys: number, setting: JobSetting): Promise<JobResult[]> {
  const { session, traffic } = setting;
  checkRoom(store, traffic, keys + traffic.inFlight, "the keys");
  const bucket = await createBucket(session, storageOf(store), keys);
  const filling = Meter.untimed();
  setting.onStep("filling a bucket", filling);
  await fillBucket(session, bucket, traffic, filling);
  const put = await measure("put", await putting(session, bucket, traffic), setting);
  return [put, await measure("get", await getting(session, bucket, traffic), setting)];
}

function storageOf({ replicas, inMemory, maxBytes }: Store): Storage {
  return { replicas, config: { storage: inMemory ? "memory" : "file", max_bytes: maxBytes } };
}

function roomIn({ maxBytes }: Store, { bodyBytes }: Traffic): number {
  return Math.floor(maxBytes / (bodyBytes + OVERHEAD_BYTES));
}

function checkRoom(store: Store, traffic: Traffic, messages: number, what: string): void {
  if (messages <= roomIn(store, traffic)) return;
  const needed = messages * (traffic.bodyBytes + OVERHEAD_BYTES);
  throw new ClientFailure(`--max-bytes must be at least ${needed} to hold ${what}.`);
}

/** A broker refuses a stream whose subjects overlap another's, but it would store core traffic in any that matches. */
async function freeSubject(session: Session): Promise<string> {
  const subject = `${SUBJECT_ROOT}.${uniqueToken()}`;
  const { streams } = await session.api<{ streams?: string[] }>("STREAM.NAMES", { subject }).catch((error: unknown) => {
    if (!isRefusal(error)) throw error;
    return { streams: [] };
  });
  if (!streams?.length) return subject;
  throw new ClientFailure(`The stream ${streams[0]} would store what is sent to ${subject}, so nothing was sent.`);
}
