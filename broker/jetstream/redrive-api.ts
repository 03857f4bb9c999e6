import { MAX_REDRIVEN } from "../model/dead-letter.ts";
import { redrive } from "../service/redrive.ts";
import { decode, list, record, text, unsigned } from "../model/api/codec.ts";
import type { ApiRequest, Endpoint } from "./endpoint.ts";
import { invalidJson } from "../model/api/request-json.ts";

const REQUEST = record({ stream: ["stream", text], sequences: ["seqs", list(unsigned)] });

/** Millrace's own: sends dead letters that a stream holds back to the stream where they died. */
export const REDRIVE_API: Endpoint = { subject: "STREAM.REDRIVE.*", type: "stream_redrive", answer };

async function answer({ streams, names: [holder], body, publisher }: ApiRequest): Promise<object> {
  const { stream = "", sequences = [] } = decode(REQUEST, body);
  if (stream === "") throw invalidJson("stream must name the stream where the letters died");
  if (sequences.length > MAX_REDRIVEN) throw invalidJson(`seqs may have at most ${MAX_REDRIVEN} sequences`);
  return redrive(streams, publisher, { holder, stream, sequences });
}
