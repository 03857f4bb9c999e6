import type { Msg, NatsConnection } from "@nats-io/transport-node";
import { expect } from "vitest";
import { eventually } from "../../support/brokers.ts";
import { api, collect, WAIT } from "./tenants.ts";

/** In every message of the owner, and in the descriptions of its streams and consumers. */
export const SECRET = "for-the-owner-alone";

/** A stream with three messages and a consumer `C`, which has delivered the first. */
export interface Scene {
  owner: NatsConnection;
  stream: string;
  ackSubject: string;
  /** Of the brokers that lead the stream and that the owner is connected to. */
  leader: string;
  brokerId: string;
}

export interface Request {
  subject: string;
  body?: object | string;
  headers?: Record<string, string>;
}

/** An answer is its JSON, or else its status and text. Undefined stands for a request that nothing answers. */
export interface Row {
  request(scene: Scene): Request | Promise<Request>;
  /** What the rightful user is told, */
  granted: object | undefined;
  /** and what another tenant is. By default, that there is no such stream. */
  foreign?: object | undefined;
  /** For where the answer does not show that the request took effect. */
  effect?(scene: Scene): Promise<void>;
  by?: "system";
  replicas?: number;
}

export const NO_STREAM = { error: { err_code: 10059 } };
const NO_RESPONDERS = { status: 503 };
const DONE = { success: true };
const DESCRIBED = { config: { description: SECRET } };
const HOLDS_SECRET = { text: SECRET };

function onStream(verb: string, granted: object, body?: (scene: Scene) => object, tail = ""): Row {
  return { granted, request: (scene) => ({ subject: `$JS.API.${verb}.${scene.stream}${tail}`, body: body?.(scene) }) };
}

function onConsumer(verb: string, granted: object, body?: object): Row {
  return onStream(`CONSUMER.${verb}`, granted, body && (() => body), ".C");
}

function newConsumer(verb: string, tail: string, config: object): Row {
  return onStream(verb, { num_pending: 3 }, ({ stream }) => ({ stream_name: stream, config }), tail);
}

function clusterWide(subject: string, granted: object, body?: (scene: Scene) => object): Row {
  return {
    request: (scene) => ({ subject: `$JS.API.${subject.replace("STREAM_NAME", scene.stream)}`, body: body?.(scene) }),
    granted,
    foreign: { error: { code: 403 } },
    by: "system",
  };
}

function ofServer(topic: string, granted: object, body?: object): Row {
  return {
    request: ({ brokerId }) => ({ subject: `$SYS.REQ.SERVER.${topic.replace("ID.", `${brokerId}.`)}`, body }),
    granted,
    foreign: NO_RESPONDERS,
    by: "system",
  };
}

async function firstIsAcked({ owner, stream }: Scene, consumer: string): Promise<void> {
  await eventually(async () => {
    expect((await api(owner, `CONSUMER.INFO.${stream}.${consumer}`)).ack_floor.stream_seq).toBe(1);
  });
}

async function flowAnswer({ owner, stream }: Scene): Promise<Request> {
  const target = `_INBOX.flow.${stream}`;
  const received = collect(owner, target);
  const config = { deliver_subject: target, ack_policy: "flow_control", flow_control: true, max_ack_pending: 1 };
  await api(owner, `CONSUMER.CREATE.${stream}.F`, { stream_name: stream, config: { ...config, durable_name: "F" } });
  const subject = await eventually(() => received.find(({ reply }) => reply?.startsWith("$JS.FC."))!.reply!);
  return { subject, headers: { "Nats-Last-Stream": "1", "Nats-Last-Consumer": "1" } };
}

let chunks: Msg[] = [];

const UNSUPPORTED = { error: { err_code: 10036 } };
const STATISTICS = { statsz: { active_servers: 3 } };
const IDENTITY = { name: expect.stringMatching(/^b\d$/) };

/** By the filter that the broker serves. */
export const ROWS: Record<string, Row> = {
  "$JS.API.INFO": {
    request: () => ({ subject: "$JS.API.INFO" }),
    granted: { streams: 1, consumers: 1 },
    foreign: { streams: 0, consumers: 0, memory: 0, storage: 0 },
  },
  "$JS.API.OVERVIEW": {
    request: () => ({ subject: "$JS.API.OVERVIEW" }),
    granted: { stream_count: 1, consumers: [{ name: "C" }] },
    foreign: { stream_count: 0, streams: [], consumers: [] },
  },
  "$JS.API.STREAM.CREATE.*": {
    ...onStream("STREAM.CREATE", { error: { err_code: 10058 } }, ({ stream }) => ({ name: stream, storage: "memory" })),
    foreign: { state: { messages: 0 } },
  },
  "$JS.API.STREAM.UPDATE.*": onStream("STREAM.UPDATE", { state: { messages: 1 } }, ({ stream }) => ({
    name: stream,
    max_msgs: 1,
  })),
  "$JS.API.STREAM.DELETE.*": onStream("STREAM.DELETE", DONE),
  "$JS.API.STREAM.INFO.*": onStream("STREAM.INFO", DESCRIBED),
  "$JS.API.STREAM.NAMES": {
    request: () => ({ subject: "$JS.API.STREAM.NAMES" }),
    granted: { total: 1 },
    foreign: { total: 0, streams: null },
  },
  "$JS.API.STREAM.LIST": {
    request: () => ({ subject: "$JS.API.STREAM.LIST" }),
    granted: { streams: [DESCRIBED] },
    foreign: { total: 0, streams: [] },
  },
  "$JS.API.STREAM.PURGE.*": onStream("STREAM.PURGE", { purged: 3 }),
  "$JS.API.STREAM.MSG.GET.*": onStream("STREAM.MSG.GET", { message: { data: btoa(SECRET) } }, () => ({ seq: 1 })),
  "$JS.API.STREAM.MSG.DELETE.*": onStream("STREAM.MSG.DELETE", DONE, () => ({ seq: 2 })),
  "$JS.API.STREAM.SNAPSHOT.*": onStream("STREAM.SNAPSHOT", DESCRIBED, () => ({ deliver_subject: "_INBOX.chunks" })),
  "$JS.API.STREAM.RESTORE.*": {
    ...onStream("STREAM.RESTORE", { error: { err_code: 10130 } }, ({ stream }) => ({ config: { name: stream } })),
    // It begins in the tenant's own account, where the name is then taken.
    foreign: { type: "io.nats.jetstream.api.v1.stream_restore_response" },
  },
  "$JS.API.STREAM.LEADER.STEPDOWN.*": { ...onStream("STREAM.LEADER.STEPDOWN", DONE), replicas: 3 },
  "$JS.API.STREAM.PEER.REMOVE.*": onStream("STREAM.PEER.REMOVE", DONE, ({ leader }) => ({ peer: leader })),
  "$JS.API.STREAM.RECOVER.*": onStream("STREAM.RECOVER", {
    error: { description: expect.stringContaining("nothing to recover") },
  }),
  "$JS.API.STREAM.REDRIVE.*": onStream("STREAM.REDRIVE", { skipped: [1] }, ({ stream }) => ({ stream, seqs: [1] })),

  "$JS.API.CONSUMER.CREATE.*": newConsumer("CONSUMER.CREATE", "", {}),
  "$JS.API.CONSUMER.CREATE.*.*": newConsumer("CONSUMER.CREATE", ".D", { name: "D" }),
  "$JS.API.CONSUMER.CREATE.*.*.>": newConsumer("CONSUMER.CREATE", ".D.*", { name: "D", filter_subject: "*" }),
  "$JS.API.CONSUMER.DURABLE.CREATE.*.*": newConsumer("CONSUMER.DURABLE.CREATE", ".D", { durable_name: "D" }),
  "$JS.API.CONSUMER.INFO.*.*": onConsumer("INFO", DESCRIBED),
  "$JS.API.CONSUMER.EXPLAIN.*.*": onConsumer("EXPLAIN", { consumers: [{ name: "C" }] }),
  "$JS.API.CONSUMER.NAMES.*": onStream("CONSUMER.NAMES", { consumers: ["C"] }),
  "$JS.API.CONSUMER.LIST.*": onStream("CONSUMER.LIST", { consumers: [DESCRIBED] }),
  "$JS.API.CONSUMER.DELETE.*.*": onConsumer("DELETE", DONE),
  "$JS.API.CONSUMER.PAUSE.*.*": onConsumer("PAUSE", { paused: true }, { pause_until: "2200-01-01T00:00:00Z" }),
  "$JS.API.CONSUMER.UNPIN.*.*": onConsumer("UNPIN", { error: { err_code: 10160 } }, { group: "g" }),
  "$JS.API.CONSUMER.RESET.*.*": onConsumer("RESET", { reset_seq: 3 }, { seq: 3 }),
  "$JS.API.CONSUMER.LEADER.STEPDOWN.*.*": { ...onConsumer("LEADER.STEPDOWN", DONE), replicas: 3 },

  "$JS.API.CONSUMER.MSG.NEXT.*.*": { ...onConsumer("MSG.NEXT", HOLDS_SECRET), foreign: NO_RESPONDERS },
  "$JS.API.DIRECT.GET.>": { ...onStream("DIRECT.GET", HOLDS_SECRET, () => ({ seq: 1 })), foreign: NO_RESPONDERS },
  "$JS.ACK.>": {
    request: ({ ackSubject }) => ({ subject: ackSubject }),
    granted: { status: 0 },
    foreign: NO_RESPONDERS,
    effect: (scene) => firstIsAcked(scene, "C"),
  },
  "$JS.FC.*.*.*": {
    request: flowAnswer,
    granted: undefined,
    foreign: undefined,
    effect: (scene) => firstIsAcked(scene, "F"),
  },
  "$JS.hub.API.>": { request: ({ stream }) => ({ subject: `$JS.hub.API.STREAM.INFO.${stream}` }), granted: DESCRIBED },
  "a snapshot's acks": {
    async request({ owner, stream }) {
      await owner.request(stream, new Uint8Array(4096), WAIT);
      const target = `_INBOX.snapshot.${stream}`;
      chunks = collect(owner, target);
      await api(owner, `STREAM.SNAPSHOT.${stream}`, { deliver_subject: target, chunk_size: 1024, window_size: 1024 });
      return { subject: await eventually(() => chunks[0].reply!) };
    },
    granted: undefined,
    foreign: undefined,
    async effect({ owner }) {
      await eventually(() => expect(chunks.length).toBeGreaterThan(1));
      await api(owner, "INFO");
      expect(chunks.filter(({ data }) => data.length > 0)).toHaveLength(2);
    },
  },
  "a restore's chunks": {
    async request({ owner, stream }) {
      const begun = await owner.request(`$JS.API.STREAM.RESTORE.NEW${stream}`, '{"config":{}}', WAIT);
      return { subject: begun.json<any>().deliver_subject, body: "these are not the bytes of a snapshot" };
    },
    granted: { error: { err_code: 10062 } },
    foreign: NO_RESPONDERS,
  },

  "$JS.API.SERVER.REMOVE": clusterWide(
    "SERVER.REMOVE",
    { error: { description: expect.stringContaining("is online") } },
    ({ leader }) => ({ peer: leader }),
  ),
  "$JS.API.ACCOUNT.PURGE.*": clusterWide("ACCOUNT.PURGE.OWNER", UNSUPPORTED),
  "$JS.API.ACCOUNT.STREAM.MOVE.*.*": clusterWide("ACCOUNT.STREAM.MOVE.OWNER.STREAM_NAME", UNSUPPORTED),
  "$JS.API.ACCOUNT.STREAM.CANCEL_MOVE.*.*": clusterWide("ACCOUNT.STREAM.CANCEL_MOVE.OWNER.STREAM_NAME", UNSUPPORTED),
  "$JS.API.META.LEADER.STEPDOWN": clusterWide("META.LEADER.STEPDOWN", DONE),

  "$SYS.REQ.USER.INFO": {
    request: () => ({ subject: "$SYS.REQ.USER.INFO" }),
    granted: { data: { user: "owner", account: "OWNER" } },
    foreign: { data: { user: "tenant", account: "OTHER" } },
  },
  "$SYS.REQ.SERVER.PING": ofServer("PING", STATISTICS),
  "$SYS.REQ.SERVER.PING.STATSZ": ofServer("PING.STATSZ", STATISTICS),
  "$SYS.REQ.SERVER.PING.IDZ": ofServer("PING.IDZ", IDENTITY),
  "$SYS.REQ.SERVER.ID.STATSZ": ofServer("ID.STATSZ", STATISTICS),
  "$SYS.REQ.SERVER.ID.IDZ": ofServer("ID.IDZ", IDENTITY),
  "$SYS.REQ.SERVER.ID.KICK": ofServer("ID.KICK", { error: { description: "no such client id" } }, { cid: -1 }),
};
