import { expectEmpty, type ApiRequest, type Endpoint } from "./endpoint.ts";

/** Millrace's own: says in words why a consumer is not moving, also when its stream has no quorum. */
export const EXPLAIN_API: Endpoint = { subject: "CONSUMER.EXPLAIN.*.*", type: "consumer_explain", answer: explain };

async function explain({ streams, names: [stream, consumer], body }: ApiRequest): Promise<object> {
  expectEmpty(body);
  const explained = await streams.overviews.explain(stream, consumer);
  return {
    consumers: explained.map(({ stream: part, name, state, counts, findings }) => ({
      stream_name: part,
      name,
      state,
      num_pending: counts?.pending,
      num_ack_pending: counts?.ackPending,
      num_redelivered: counts?.redelivered,
      findings,
    })),
  };
}
