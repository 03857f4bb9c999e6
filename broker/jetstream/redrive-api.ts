import { MAX_REDRIVEN } from "../model/dead-letter.ts";
import { BrokerError } from "../model/errors.ts";
import { decode, list, record, text, unsigned } from "../model/api/codec.ts";
import type { ApiRequest, Endpoint } from "./endpoint.ts";
import { writableFilters } from "./permissions.ts";
import { invalidJson } from "../model/api/request-json.ts";

const REQUEST = record({ stream: ["stream", text], sequences: ["seqs", list(unsigned)] });

/** Millrace's own: sends dead letters that a stream holds back to the stream where they died. */
export const REDRIVE_API: Endpoint = { subject: "STREAM.REDRIVE.*", type: "stream_redrive", answer: redrive };

async function redrive(request: ApiRequest): Promise<object> {
  const { streams, names, body } = request;
  const { stream = "", sequences = [] } = decode(REQUEST, body);
  if (stream === "") throw invalidJson("stream must name the stream where the letters died");
  if (sequences.length > MAX_REDRIVEN) throw invalidJson(`seqs may have at most ${MAX_REDRIVEN} sequences`);
  const { config } = await streams.call(stream, "info", {});
  if (config.mirror) throw new BrokerError("streamFailed", `${stream} is a mirror, and takes no other messages`);
  if (config.sealed) throw new BrokerError("streamSealed");
  return streams.call(names[0], "redrive", { stream, filters: writableFilters(request, config), sequences });
}
