import { BrokerError } from "../model/errors.ts";
import { record } from "../model/api/codec.ts";
import { decodeOptional, type ApiRequest, type Endpoint } from "./endpoint.ts";
import { PLACEMENT } from "../model/api/stream-config-json.ts";

export const LEADER_API: Endpoint[] = [
  { subject: "STREAM.LEADER.STEPDOWN.*", type: "stream_leader_stepdown", answer: stepDown },
  { subject: "CONSUMER.LEADER.STEPDOWN.*.*", type: "consumer_leader_stepdown", answer: stepDown },
  { subject: "META.LEADER.STEPDOWN", type: "meta_leader_stepdown", clusterWide: true, answer: stepDownCatalog },
];

const REQUEST = record({ placement: ["placement", PLACEMENT] });

/** A consumer is led by its stream's leader, so moving one moves both. */
async function stepDown(request: ApiRequest): Promise<object> {
  const { streams, names } = request;
  const [stream, consumer] = names;
  const preferred = preferredLeaderOf(request);
  if (consumer) await streams.call(stream, "consumerInfo", { consumer });
  await streams.call(stream, "stepDown", { preferred });
  return { success: true };
}

async function stepDownCatalog(request: ApiRequest): Promise<object> {
  await request.streams.moveCatalogLeader(preferredLeaderOf(request));
  return { success: true };
}

function preferredLeaderOf({ options, body }: ApiRequest): string | undefined {
  if (!options.clusterName) throw new BrokerError("notClustered");
  const { cluster, tags, preferred } = decodeOptional(REQUEST, body).placement ?? {};
  if (tags?.length) throw new BrokerError("unsupported", "choosing a leader by tags");
  if (cluster && cluster !== options.clusterName) throw new BrokerError("noPlacement", "no replacement peer connected");
  return preferred || undefined;
}
