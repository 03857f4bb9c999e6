import type { Diagnosis } from "../model/overview.ts";
import type { Client } from "./client.ts";
import { ClientFailure, hasNoResponders } from "./failures.ts";

/** The counts are missing when no replica answers. */
export interface ExplainedConsumer extends Diagnosis {
  stream_name: string;
  name: string;
  num_pending?: number;
  num_ack_pending?: number;
  num_redelivered?: number;
}

/** One for each partition. */
export async function explainConsumer(client: Client, stream: string, name: string): Promise<ExplainedConsumer[]> {
  const answer = await client.request<{ consumers: ExplainedConsumer[] }>(`$JS.API.CONSUMER.EXPLAIN.${stream}.${name}`).catch((error) => { throw hasNoResponders(error) ? new ClientFailure("x") : error; });
  return answer.consumers;
}
