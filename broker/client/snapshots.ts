import type { StreamConfig, StreamInfo, StreamState } from "@nats-io/jetstream";
import { createInbox, type Subscription } from "@nats-io/transport-node";
import { parseJson } from "../model/json.ts";
import { LONG_WAIT_MS, unlessRefused, type Client } from "./client.ts";
import { ClientFailure, hasNoResponders } from "./failures.ts";

const CHUNK_BYTES = 128 * 1024;
/** Longer than a broker waits for an ack, so that its own account of a stall comes first. */
const MIN_STALL_MS = 10_000;
const COMPLETE = 204;

export interface SnapshotSummary {
  config: StreamConfig;
  state: StreamState;
}

export interface Snapshot {
  summary: SnapshotSummary;
  /** Ends without an error only if the snapshot is whole. */
  chunks: AsyncIterable<Uint8Array>;
}

export async function takeSnapshot(client: Client, stream: string, consumers: boolean): Promise<Snapshot> {
  const inbox = createInbox();
  const subscription = client.connection.subscribe(inbox);
  const line = lineOf(client);
  const request = { deliver_subject: inbox, no_consumers: !consumers, chunk_size: chunkBytesFor(client) };
  const { config, state } = await client.api<SnapshotSummary>("STREAM.SNAPSHOT", [stream], request);
  return { summary: { config, state }, chunks: receive(client, subscription, line) };
}

/** A chunk is answered only once it has been taken, so the broker's window bounds what is held here. */
async function* receive(client: Client, subscription: Subscription, line: string): AsyncGenerator<Uint8Array> {
  const brokenOff = (why: string): Error => new ClientFailure(`The snapshot broke off: ${why}. Try again.`);
  const stall = setTimeout(() => subscription.unsubscribe(), Math.max(client.timeoutMs, MIN_STALL_MS)).unref();
  let count = 0;
  try {
    for await (const message of subscription) {
      stall.refresh();
      if (lineOf(client) !== line) throw brokenOff("the connection was lost");
      if (message.data.length === 0) {
        const { code = 0, description } = message.headers ?? {};
        if (code === 0 || code === COMPLETE) return;
        throw brokenOff(code === 408 ? "its destination took no data for too long" : `${code} ${description}`);
      }
      // The subject for the answer ends in the chunk's number.
      if (message.reply && !message.reply.endsWith(`.${++count}`)) throw brokenOff("a part of it was lost on the way");
      yield message.data;
      message.respond();
    }
    throw brokenOff("the broker stopped sending");
  } finally {
    clearTimeout(stall);
  }
}

/** If `chunks` throws, the end is never sent, and the broker drops what it has. */
export async function restoreSnapshot(client: Client, { summary, chunks }: Snapshot): Promise<StreamInfo> {
  const begun = await client.api<{ deliver_subject: string }>("STREAM.RESTORE", [summary.config.name], summary);
  const send = async <Reply>(chunk: Uint8Array, timeout: number): Promise<Reply> => {
    const answer = await client.connection
      .request(begun.deliver_subject, chunk, { timeout })
      .catch((error: unknown) => {
        if (!hasNoResponders(error)) throw error;
        throw new ClientFailure("The broker gave up the restore, as it does when no data comes for 5 s. Try again.");
      });
    const text = answer.string();
    if (text.startsWith("-ERR"))
      throw new ClientFailure(`The broker gave up the restore: ${text.slice("-ERR ".length)}.`);
    return unlessRefused(parseJson(text || "{}") as Reply & object);
  };
  const most = chunkBytesFor(client);
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; start += most) {
      await send(chunk.subarray(start, start + most), Math.max(client.timeoutMs, MIN_STALL_MS));
    }
  }
  return send<StreamInfo>(new Uint8Array(), LONG_WAIT_MS);
}

function chunkBytesFor(client: Client): number {
  return Math.min(CHUNK_BYTES, client.maxPayloadBytes);
}

/** Changes with a reconnection, across which messages are lost without a trace. */
function lineOf({ connection: { info } }: Client): string {
  return `${info?.server_id} ${info?.client_id}`;
}
