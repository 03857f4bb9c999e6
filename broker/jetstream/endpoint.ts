import { BrokerError } from "../model/errors.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountStreams } from "../service/streams.ts";
import { decode, type Codec } from "../model/api/codec.ts";
import type { JetStreamOptions } from "./options.ts";
import { isEmptyRequest } from "../model/api/request-json.ts";

export interface ApiCounts {
  total: number;
  errors: number;
  inFlight: number;
}

export interface ApiContext {
  streams: AccountStreams;
  options: JetStreamOptions;
  counts: ApiCounts;
}

export interface ApiRequest extends ApiContext {
  /** What the endpoint's wildcards matched, in order. */
  names: string[];
  body: string;
  /** May be asked only before the first `await`. */
  publisher: Publisher | undefined;
}

/** A subject under `$JS.API.` that takes JSON and answers with JSON. */
export interface Endpoint {
  subject: string;
  /** The reply's type, between `io.nats.jetstream.api.v1.` and `_response`. */
  type: string;
  /** Set on reads of messages, whose answers are neither counted nor copied to the audit advisory. */
  unaudited?: true;
  /** Set on what concerns every account. Once there are several, only the system account may ask for it. */
  clusterWide?: true;
  /** What a refusal carries beside its error, since typed clients may require these fields. */
  blank?: object;
  /** Must reach the stream before its first `await`, to stay in order with the client's publishes and acks. */
  answer(request: ApiRequest): Promise<object>;
}

export const BLANK_PAGE = { total: 0, offset: 0, limit: 0 };
export const NAMES_PER_PAGE = 1024;
export const INFOS_PER_PAGE = 256;

/** For requests that need no body. Tools send arbitrary text to these, so only what looks like JSON is read. */
export function decodeOptional<Model>(codec: Codec<Partial<Model>>, body: string): Partial<Model> {
  return /^\s*[{[]/.test(body) ? decode(codec, body) : {};
}

export function expectEmpty(body: string): void {
  if (!isEmptyRequest(body)) throw new BrokerError("notEmptyRequest");
}

export function pageOf(total: number, offset: number, limit: number): { total: number; offset: number; limit: number } {
  return { total, offset: Math.min(Math.max(offset, 0), total), limit };
}
