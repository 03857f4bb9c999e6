import type { Client, Received } from "./client.ts";

export interface Stored {
  sequence: number;
  subject: string;
  time: string;
  headers: Record<string, string>;
  body: string;
}

export interface Delivered extends Received {
  sequence: number;
  deliveries: number;
}

export async function readMessages(client: Client, stream: string): Promise<Stored[]> {
  const { state } = await client.insist(`$JS.API.STREAM.INFO.${stream}`, { deleted_details: true });
  const deleted = new Set(state.deleted);
  const sequences = Array.from({ length: state.messages + deleted.size }, (_, at) => state.first_seq + at);
  const read = async (seq: number) =>
    storedOf((await client.insist(`$JS.API.STREAM.MSG.GET.${stream}`, { seq })).message);
  const live = sequences.filter((sequence) => !deleted.has(sequence));
  const stored: Stored[] = [];
  while (live.length > 0) stored.push(...(await Promise.all(live.splice(0, 200).map(read))));
  return stored;
}

/** The bodies by sequence. */
export async function readAll(client: Client, stream: string): Promise<Map<number, string>> {
  return new Map((await readMessages(client, stream)).map(({ sequence, body }) => [sequence, body]));
}

/** From the JSON of a get. */
export function storedOf({ seq, subject, time, hdrs = "", data = "" }: any): Stored {
  const lines = [...atob(hdrs).matchAll(/^([^:\r\n]+): (.*)$/gm)];
  const headers = Object.fromEntries(lines.map(([, name, value]) => [name, value]));
  return { sequence: seq, subject, time, headers, body: atob(data) };
}

export async function pull(client: Client, stream: string, consumer: string, batch = 5): Promise<Delivered[]> {
  const request = JSON.stringify({ batch, expires: 200e6 });
  const answers = await client.gather(`$JS.API.CONSUMER.MSG.NEXT.${stream}.${consumer}`, request, {}, batch);
  return answers
    .filter(({ reply }) => reply.startsWith("$JS.ACK"))
    .map((answer) => {
      const [deliveries, sequence] = answer.reply.split(".").slice(-5).map(Number);
      return { ...answer, sequence, deliveries };
    });
}

/** Whether the answer to a delivery was confirmed. */
export async function answer(client: Client, { reply }: Delivered, verdict: string): Promise<boolean> {
  return (await client.request(reply, verdict))?.headers === "";
}

export async function addConsumer(client: Client, stream: string, name: string, settings: object): Promise<void> {
  const config = { durable_name: name, ack_policy: "explicit", ...settings };
  await client.insist(`$JS.API.CONSUMER.CREATE.${stream}.${name}`, { stream_name: stream, config });
}

/** How many messages a consumer has yet to deliver or to hear of. */
export async function owedBy(client: Client, stream: string, consumer: string): Promise<number> {
  const info = await client.insist(`$JS.API.CONSUMER.INFO.${stream}.${consumer}`);
  return info.num_pending + info.num_ack_pending;
}
