import { Meter } from "./meter.ts";
import { KEY } from "./outbox.ts";
import { Keys, Payload } from "./payload.ts";
import { publishing, type OwnStream, type Storage } from "./publishing.ts";
import { Requester, type Judge } from "./requester.ts";
import { newInbox, type Session } from "./session.ts";
import type { Run, Traffic } from "./workload.ts";

export interface Bucket extends OwnStream {
  keys: number;
}

/** An empty bucket, with the config that the official clients give one. */
export async function createBucket(session: Session, { replicas, config }: Storage, keys: number): Promise<Bucket> {
  const { token, leader } = await session.createStream((token) => ({
    name: `KV_BENCH_${token}`,
    subjects: [`$KV.BENCH_${token}.>`],
    storage: "file",
    num_replicas: replicas,
    max_msgs_per_subject: 1,
    discard: "new",
    allow_direct: true,
    allow_rollup_hdrs: true,
    deny_delete: true,
    ...config,
  }));
  return { name: `KV_BENCH_${token}`, subject: `$KV.BENCH_${token}`, leader, isBucket: true, keys };
}

/** Puts each key once. */
export async function fillBucket(
  session: Session,
  bucket: Bucket,
  traffic: Traffic,
  meter: Meter = Meter.untimed(),
): Promise<void> {
  const keys = new Keys(bucket.keys, "in turn");
  const run = await publishing(session, bucket, { ...traffic, keys, messages: keys.count });
  await run(meter);
  // Any replica may answer a get.
  await session.leaderOf(`STREAM.INFO.${bucket.name}`);
}

export function putting(session: Session, bucket: Bucket, traffic: Traffic): Promise<Run> {
  return publishing(session, bucket, { ...traffic, keys: new Keys(bucket.keys) });
}

/** Gets scattered keys of a full bucket, checking that each value is that key's. */
export async function getting(session: Session, bucket: Bucket, traffic: Traffic): Promise<Run> {
  const { inFlight, messages } = traffic;
  const keys = new Keys(bucket.keys);
  const payload = new Payload(traffic.bodyBytes);
  const template = { subject: `$JS.API.DIRECT.GET.${bucket.name}.${bucket.subject}.${KEY}`, body: "", keys };
  const judge: Judge = { isRight: (reply, number) => payload.numberIn(reply) === keys.of(number) };
  const inbox = newInbox();
  const wire = await session.connect(session.entrance(bucket.leader), [`${inbox}.*`]);
  return async (meter) => {
    const requester = new Requester({ template, inbox, judge, meter, inFlight, messages });
    meter.start(messages);
    await session.conclude([wire], [wire.run(requester)]);
  };
}
