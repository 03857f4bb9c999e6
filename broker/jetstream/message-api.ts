import { BrokerError } from "../model/errors.ts";
import { formatTimeMicros } from "../model/time-text.ts";
import { decode, flag, record, unsigned } from "../model/api/codec.ts";
import type { ApiRequest, Endpoint } from "./endpoint.ts";
import { GET_FIELDS, isContradictory, messageQueryOf, selectsOne } from "./message-query.ts";
import { isEmptyRequest } from "../model/api/request-json.ts";

export const MESSAGE_API: Endpoint[] = [
  { subject: "STREAM.MSG.GET.*", type: "stream_msg_get", unaudited: true, answer: get },
  { subject: "STREAM.MSG.DELETE.*", type: "stream_msg_delete", answer: remove },
];

const GET_REQUEST = record(GET_FIELDS);
const DELETE_REQUEST = record({ sequence: ["seq", unsigned], keepBytes: ["no_erase", flag] });

async function get({ streams, names: [stream], body }: ApiRequest): Promise<object> {
  const request = decode(GET_REQUEST, body);
  if (request.batch || request.maxBytes || !selectsOne(request) || isContradictory(request)) {
    throw new BrokerError("badRequest");
  }
  const found = await streams.call(stream, "getMessage", messageQueryOf(request));
  return {
    message: {
      subject: found.subject,
      seq: found.sequence,
      hdrs: request.bodyOnly ? undefined : found.headersBase64 || undefined,
      data: found.bodyBase64 || undefined,
      time: formatTimeMicros(found.timeMicros),
    },
  };
}

async function remove({ streams, names: [stream], body }: ApiRequest): Promise<object> {
  if (isEmptyRequest(body)) throw new BrokerError("badRequest");
  const { sequence = 0 } = decode(DELETE_REQUEST, body);
  await streams.call(stream, "deleteMessage", { sequence });
  return { success: true };
}
