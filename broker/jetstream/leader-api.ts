import { BrokerError } from "../model/errors.ts";
import { record } from "./codec.ts";
import { decodeOptional, type ApiRequest, type Endpoint } from "./endpoint.ts";
import { PLACEMENT } from "./stream-config-json.ts";

export const LEADER_API: Endpoint[] = [
  { subject: "STREAM.LEADER.STEPDOWN.*", type: "stream_leader_stepdown", answer: stepDown },
  { subject: "CONSUMER.LEADER.STEPDOWN.*.*", type: "consumer_leader_stepdown", answer: stepDown },
];

const REQUEST = record({ placement: ["placement", PLACEMENT] });

/** A consumer is led by its stream's leader, so moving one moves both. */
async function stepDown({ streams, options, names: [stream, consumer], body }: ApiRequest): Promise<object> {
  if (!options.clusterName) throw new BrokerError("notClustered");
  const { cluster, tags, preferred } = decodeOptional(REQUEST, body).placement ?? {};
  if (tags?.length) throw new BrokerError("unsupported", "choosing a leader by tags");
  if (cluster && cluster !== options.clusterName) throw new BrokerError("noPlacement", "no replacement peer connected");
  if (consumer) await streams.call(stream, "consumerInfo", { consumer });
  await streams.call(stream, "stepDown", { preferred: preferred || undefined });
  return { success: true };
}
