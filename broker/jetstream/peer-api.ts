import { BrokerError } from "../model/errors.ts";
import { decode, record, text } from "../model/api/codec.ts";
import { expectEmpty, type ApiRequest, type Endpoint } from "./endpoint.ts";
import { writeStreamInfo } from "./info-json.ts";
import { isEmptyRequest } from "../model/api/request-json.ts";

export const PEER_API: Endpoint[] = [
  { subject: "STREAM.PEER.REMOVE.*", type: "stream_remove_peer", answer: removePeer },
  { subject: "STREAM.RECOVER.*", type: "stream_info", answer: recover },
  { subject: "SERVER.REMOVE", type: "meta_server_remove", clusterWide: true, answer: removeServer },
];

const PEER_REQUEST = record({ name: ["peer", text], id: ["peer_id", text] });

function peerOf({ options, body }: ApiRequest): string {
  if (!options.clusterName) throw new BrokerError("notClustered");
  const { name, id } = isEmptyRequest(body) ? {} : decode(PEER_REQUEST, body);
  if (!name && !id) throw new BrokerError("badRequest");
  return id || (name as string);
}

async function removePeer(request: ApiRequest): Promise<object> {
  await request.streams.removePeer(request.names[0], peerOf(request));
  return { success: true };
}

async function removeServer(request: ApiRequest): Promise<object> {
  await request.streams.removeBroker(peerOf(request));
  return { success: true };
}

/** Millrace's own. */
async function recover({ streams, options, names: [name], body }: ApiRequest): Promise<object> {
  expectEmpty(body);
  return writeStreamInfo(await streams.recoverStream(name), options);
}
