import { BrokerError, isFailure } from "../model/errors.ts";
import type { StreamDraft } from "../model/stream-config.ts";
import { flag, integer, record, text, unsigned } from "../model/api/codec.ts";
import {
  BLANK_PAGE,
  decodeOptional,
  expectEmpty,
  INFOS_PER_PAGE,
  NAMES_PER_PAGE,
  pageOf,
  type ApiRequest,
  type Endpoint,
} from "./endpoint.ts";
import { writeStreamInfo } from "./info-json.ts";
import { checkStreamSubjects } from "./permissions.ts";
import { REDRIVE_API } from "./redrive-api.ts";
import { parseRequest } from "../model/api/request-json.ts";
import { readStreamConfig } from "../model/api/stream-config-json.ts";

const NO_STREAMS = { ...BLANK_PAGE, streams: [] };

export const STREAM_API: Endpoint[] = [
  { subject: "STREAM.CREATE.*", type: "stream_create", answer: create },
  { subject: "STREAM.UPDATE.*", type: "stream_update", answer: update },
  { subject: "STREAM.DELETE.*", type: "stream_delete", answer: remove },
  { subject: "STREAM.INFO.*", type: "stream_info", blank: BLANK_PAGE, answer: describe },
  { subject: "STREAM.NAMES", type: "stream_names", blank: NO_STREAMS, answer: listNames },
  { subject: "STREAM.LIST", type: "stream_list", blank: NO_STREAMS, answer: listInfos },
  { subject: "STREAM.PURGE.*", type: "stream_purge", blank: { purged: 0 }, answer: purge },
  REDRIVE_API,
];

const SUBJECTS_PER_PAGE = 100_000;

const INFO_REQUEST = record({
  offset: ["offset", integer],
  listDeleted: ["deleted_details", flag],
  filter: ["subjects_filter", text],
});
const LIST_REQUEST = record({ offset: ["offset", integer], filter: ["subject", text] });
const PURGE_REQUEST = record({ belowSequence: ["seq", unsigned], filter: ["filter", text], keep: ["keep", unsigned] });

function readConfig({ names: [name], body }: ApiRequest): { draft: StreamDraft; pedantic: boolean } {
  const request = readStreamConfig(parseRequest(body || "{}"));
  if (request.draft.name !== name) throw new BrokerError("streamNameMismatch");
  if (/[\\/]/.test(name)) throw new BrokerError("streamNameHasSeparators");
  return request;
}

async function create(request: ApiRequest): Promise<object> {
  const { draft, pedantic } = readConfig(request);
  if (draft.sealed) throw new BrokerError("streamInvalid", "stream configuration for create can not be sealed");
  if (draft.mirrorDirect && !draft.mirror)
    throw new BrokerError("streamInvalid", "stream has no mirror but does have mirror direct");
  await checkStreamSubjects(request, draft);
  return { ...writeStreamInfo(await request.streams.createStream(draft, pedantic), request.options), did_create: true };
}

async function update(request: ApiRequest): Promise<object> {
  const { draft, pedantic } = readConfig(request);
  await checkStreamSubjects(request, draft);
  return writeStreamInfo(await request.streams.updateStream(draft, pedantic), request.options);
}

async function remove({ streams, names: [name], body }: ApiRequest): Promise<object> {
  expectEmpty(body);
  await streams.deleteStream(name);
  return { success: true };
}

async function describe({ streams, options, names: [name], body }: ApiRequest): Promise<object> {
  const { offset = 0, listDeleted, filter } = decodeOptional(INFO_REQUEST, body);
  const [info, subjects] = await Promise.all([
    streams.call(name, "info", { listDeleted }),
    filter
      ? streams.call(name, "listSubjects", { filter, offset: Math.max(offset, 0), limit: SUBJECTS_PER_PAGE })
      : undefined,
  ]);
  const total = subjects?.total ?? 0;
  const { clusterName: cluster, domain } = options;
  const alternates = streams.alternates(name).map((each) => ({ name: each, domain: domain || undefined, cluster }));
  return {
    ...pageOf(total, offset, total > 0 ? SUBJECTS_PER_PAGE : 0),
    ...writeStreamInfo(info, options, subjects),
    alternates: cluster && alternates.length > 0 ? alternates : undefined,
  };
}

async function pageOfNames({ streams, body }: ApiRequest, limit: number): Promise<{ page: object; names: string[] }> {
  const { offset = 0, filter } = decodeOptional(LIST_REQUEST, body);
  const names = await streams.streamNames(filter || undefined);
  const page = pageOf(names.length, offset, limit);
  return { page, names: names.slice(page.offset, page.offset + limit) };
}

async function listNames(request: ApiRequest): Promise<object> {
  const { page, names } = await pageOfNames(request, NAMES_PER_PAGE);
  return { ...page, streams: names.length > 0 ? names : null };
}

/** A stream that cannot answer is named, with its reason, so that it does not hide the others. */
async function listInfos(request: ApiRequest): Promise<object> {
  const { page, names } = await pageOfNames(request, INFOS_PER_PAGE);
  const answers = await Promise.allSettled(names.map((name) => request.streams.call(name, "info", {})));
  const streams: object[] = [];
  const offline = new Map<string, string>();
  for (const [position, answer] of answers.entries()) {
    if (answer.status === "fulfilled") streams.push(writeStreamInfo(answer.value, request.options));
    else if (!isFailure(answer.reason, "streamNotFound"))
      offline.set(names[position], (answer.reason as Error).message);
  }
  if (offline.size === 0) return { ...page, streams };
  return { ...page, streams, missing: [...offline.keys()], offline: Object.fromEntries(offline) };
}

async function purge({ streams, names: [name], body }: ApiRequest): Promise<object> {
  const { belowSequence, filter, keep } = decodeOptional(PURGE_REQUEST, body);
  if (belowSequence && keep) throw new BrokerError("badRequest");
  const request = { belowSequence: belowSequence || undefined, filter: filter || undefined, keep: keep || undefined };
  return { success: true, ...(await streams.call(name, "purge", request)) };
}
