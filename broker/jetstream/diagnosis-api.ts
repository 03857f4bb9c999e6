import { record, text } from "../model/api/codec.ts";
import { writeExplained, writeOverview } from "../model/api/overview-json.ts";
import { sightOf } from "../service/api-permissions.ts";
import { decodeOptional, expectEmpty, type ApiRequest, type Endpoint } from "./endpoint.ts";

const OVERVIEW_REQUEST = record({ stream: ["stream", text] });

/** Millrace's own. They say in words what is not moving and why, also without a quorum. */
export const DIAGNOSIS_API: Endpoint[] = [
  { subject: "OVERVIEW", type: "overview", answer: overview },
  { subject: "CONSUMER.EXPLAIN.*.*", type: "consumer_explain", answer: explain },
];

async function overview({ streams, body, publisher }: ApiRequest): Promise<object> {
  const { stream } = decodeOptional(OVERVIEW_REQUEST, body);
  return writeOverview(await streams.overviews.overview({ search: "", stream, maySee: sightOf(streams, publisher) }));
}

async function explain({ streams, names: [stream, consumer], body }: ApiRequest): Promise<object> {
  expectEmpty(body);
  return { consumers: (await streams.overviews.explain(stream, consumer)).map(writeExplained) };
}
