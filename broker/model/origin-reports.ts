/** What is read of the answers of another JetStream, which may be as old as nats-server 2.9. */
export interface ReportedStream {
  created: string;
  config: { retention: string };
  state: { messages: number; first_seq: number; last_seq: number };
}

export interface ReportedConsumer {
  name: string;
  config: { durable_name?: string; ack_policy?: string; sourcing?: boolean };
  delivered: { consumer_seq: number; stream_seq: number };
  ack_floor: { stream_seq: number };
  num_ack_pending: number;
  num_pending: number;
  num_waiting: number;
  push_bound?: boolean;
}

interface NamePage {
  total: number;
  streams: string[] | null;
}

interface ConsumerPage {
  total: number;
  limit: number;
  consumers: ReportedConsumer[] | null;
  missing?: string[];
}

/** As while it elects a leader. */
export class SilentConsumer extends Error {}

/** Past this, a stream's consumers are not copied. */
const MAX_LISTED_CONSUMERS = 65_536;

export async function listStreamNames(page: (offset: number) => Promise<NamePage>): Promise<string[]> {
  const names: string[] = [];
  for (;;) {
    const { total, streams } = await page(names.length);
    names.push(...(streams ?? []));
    if (names.length >= total || !streams?.length) return names;
  }
}

export async function listConsumers(page: (offset: number) => Promise<unknown>): Promise<ReportedConsumer[]> {
  const all: ReportedConsumer[] = [];
  for (;;) {
    const { total, limit, consumers, missing } = (await page(all.length)) as ConsumerPage;
    if (missing?.length) throw new SilentConsumer(`the consumer ${missing[0]} does not answer`);
    if (Math.max(total, all.length) > MAX_LISTED_CONSUMERS)
      throw new Error(`there are more than ${MAX_LISTED_CONSUMERS} consumers`);
    all.push(...(consumers ?? []));
    // A cluster of nats-server 2.9 gives the length of the page as the total, so a full page may not be the last.
    if (!consumers?.length || (all.length >= total && consumers.length !== limit)) break;
  }
  return all;
}

/** The durable consumers that applications use, as opposed to those that feed mirrors and sources. */
export async function listLastingConsumers(page: (offset: number) => Promise<unknown>): Promise<ReportedConsumer[]> {
  const all = await listConsumers(page);
  return all.filter(({ config }) => config.durable_name && !config.sourcing && config.ack_policy !== "flow_control");
}

/** The sequence up to which a consumer needs nothing more. Until its first delivery, nats-server reports no floor. */
export function floorOf({ delivered, ack_floor: ackFloor }: ReportedConsumer): number {
  return delivered.consumer_seq === 0 ? delivered.stream_seq : ackFloor.stream_seq;
}
