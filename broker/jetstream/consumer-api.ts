import { isValidPriorityGroup } from "../model/consumer-rules.ts";
import { BrokerError } from "../model/errors.ts";
import { msToNanos } from "../model/nanos.ts";
import { NEVER } from "../model/time-text.ts";
import { choice, decode, flag, integer, record, text, time, unsigned } from "../model/api/codec.ts";
import { CONSUMER_CONFIG, draftOfConsumer, pauseTimeOf, type WireConsumer } from "../model/api/consumer-config-json.ts";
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
import { writeConsumerInfo } from "./info-json.ts";
import { checkConsumerSubjects } from "./permissions.ts";
import { invalidJson } from "../model/api/request-json.ts";

const NO_CONSUMERS = { ...BLANK_PAGE, consumers: [] };
const NOT_PAUSED = { paused: false, pause_until: NEVER };

export const CONSUMER_API: Endpoint[] = [
  { subject: "CONSUMER.CREATE.*", type: "consumer_create", answer: (request) => put(request, nameEphemeral) },
  { subject: "CONSUMER.CREATE.*.*", type: "consumer_create", answer: (request) => put(request, nameFromSubject) },
  { subject: "CONSUMER.CREATE.*.*.>", type: "consumer_create", answer: (request) => put(request, nameFromSubject) },
  { subject: "CONSUMER.DURABLE.CREATE.*.*", type: "consumer_create", answer: (request) => put(request, nameDurable) },
  { subject: "CONSUMER.INFO.*.*", type: "consumer_info", answer: describe },
  { subject: "CONSUMER.NAMES.*", type: "consumer_names", blank: NO_CONSUMERS, answer: listNames },
  { subject: "CONSUMER.LIST.*", type: "consumer_list", blank: NO_CONSUMERS, answer: listInfos },
  { subject: "CONSUMER.DELETE.*.*", type: "consumer_delete", answer: remove },
  { subject: "CONSUMER.PAUSE.*.*", type: "consumer_pause", blank: NOT_PAUSED, answer: pause },
  { subject: "CONSUMER.UNPIN.*.*", type: "consumer_unpin", answer: unpin },
  { subject: "CONSUMER.RESET.*.*", type: "consumer_reset", blank: { reset_seq: 0 }, answer: reset },
];

const PUT_REQUEST = record({
  stream: ["stream_name", text],
  config: ["config", CONSUMER_CONFIG],
  action: ["action", choice({ "": "either", create: "create", update: "update" })],
  pedantic: ["pedantic", flag],
});
const LIST_REQUEST = record({ offset: ["offset", integer] });
const PAUSE_REQUEST = record({ until: ["pause_until", time] });
const UNPIN_REQUEST = record({ group: ["group", text] }, "skip");
const RESET_REQUEST = record({ sequence: ["seq", unsigned] }, "skip");

/** Finds a new consumer's name, and checks that subject and body agree: permissions only see the subject. */
type Naming = (config: Partial<WireConsumer>, request: ApiRequest) => string;

function nameEphemeral({ name, durableName }: Partial<WireConsumer>, { options }: ApiRequest): string {
  if (durableName) throw new BrokerError("durableNameUnexpected");
  return name || options.random.id();
}

function nameFromSubject(config: Partial<WireConsumer>, { names: [, name, filter] }: ApiRequest): string {
  if (config.durableName && config.durableName !== name) throw new BrokerError("consumerNameMismatch");
  if (filter && config.filters?.length) throw new BrokerError("filtersInSubject");
  if (filter && config.filter !== filter) throw new BrokerError("filterMismatch");
  return name;
}

function nameDurable(config: Partial<WireConsumer>, request: ApiRequest): string {
  if (!config.durableName) throw new BrokerError("durableNameMissing");
  return nameFromSubject(config, request);
}

async function put(request: ApiRequest, naming: Naming): Promise<object> {
  const { stream, config = {}, action = "either", pedantic = false } = decode(PUT_REQUEST, request.body);
  if (stream !== request.names[0]) throw new BrokerError("streamNameMismatch");
  const name = naming(config, request);
  if (/[\\/]/.test(name)) throw new BrokerError("consumerNameHasSeparators");
  const draft = draftOfConsumer({ ...config, pauseUntil: pauseTimeOf(config.pauseUntil) }, name);
  if (!request.options.clusterName && (draft.replicas ?? 0) > 1) throw new BrokerError("replicasNeedCluster");
  checkConsumerSubjects(request, draft);
  const info = await request.streams.call(stream, "putConsumer", { draft, action, pedantic });
  return writeConsumerInfo(info, request.options);
}

async function describe({ streams, options, names: [stream, consumer], body }: ApiRequest): Promise<object> {
  expectEmpty(body);
  return writeConsumerInfo(await streams.call(stream, "consumerInfo", { consumer }), options);
}

function offsetOf(body: string): number {
  return Math.max(decodeOptional(LIST_REQUEST, body).offset ?? 0, 0);
}

async function listNames({ streams, names: [stream], body }: ApiRequest): Promise<object> {
  const offset = offsetOf(body);
  const { total, items } = await streams.call(stream, "consumerNames", { offset, limit: NAMES_PER_PAGE });
  return { ...pageOf(total, offset, NAMES_PER_PAGE), consumers: items };
}

async function listInfos({ streams, options, names: [stream], body }: ApiRequest): Promise<object> {
  const offset = offsetOf(body);
  const { total, items } = await streams.call(stream, "listConsumers", { offset, limit: INFOS_PER_PAGE });
  return { ...pageOf(total, offset, INFOS_PER_PAGE), consumers: items.map((info) => writeConsumerInfo(info, options)) };
}

async function remove({ streams, names: [stream, consumer], body }: ApiRequest): Promise<object> {
  expectEmpty(body);
  await streams.call(stream, "deleteConsumer", { consumer });
  return { success: true };
}

async function pause({ streams, names: [stream, consumer], body }: ApiRequest): Promise<object> {
  const until = pauseTimeOf(decodeOptional(PAUSE_REQUEST, body).until);
  const { pauseRemainingMs } = await streams.call(stream, "pauseConsumer", { consumer, until });
  return {
    paused: pauseRemainingMs > 0,
    pause_until: until || NEVER,
    pause_remaining: msToNanos(pauseRemainingMs) || undefined,
  };
}

async function unpin({ streams, names: [stream, consumer], body }: ApiRequest): Promise<object> {
  const { group } = decode(UNPIN_REQUEST, body);
  if (!group) throw invalidJson("consumer group not specified");
  if (!isValidPriorityGroup(group)) throw new BrokerError("priorityGroupInvalid");
  await streams.call(stream, "unpinConsumer", { consumer, group });
  return {};
}

async function reset({ streams, options, names: [stream, consumer], body }: ApiRequest): Promise<object> {
  const { sequence = 0 } = decode(RESET_REQUEST, body);
  const reply = await streams.call(stream, "resetConsumer", { consumer, sequence });
  return { ...writeConsumerInfo(reply.info, options), reset_seq: reply.sequence };
}
