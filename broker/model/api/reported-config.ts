import { settleLimit, userMetadata, withDefaults } from "../asset-rules.ts";
import type { ConsumerConfig } from "../consumer-config.ts";
import { UNSET_CONSUMER } from "../consumer-rules.ts";
import { BrokerError } from "../errors.ts";
import { writeJson } from "../json.ts";
import type { StreamConfig } from "../stream-config.ts";
import { UNSET_STREAM } from "../stream-rules.ts";
import type { Codec } from "./codec.ts";
import { CONSUMER_CONFIG, draftOfConsumer, pauseTimeOf } from "./consumer-config-json.ts";
import { parseRequest } from "./request-json.ts";
import { STREAM_CONFIG } from "./stream-config-json.ts";

/** A config as Millrace or any nats-server since 2.9 reports it. It is not checked against Millrace's rules. */
export interface Reported<Config> {
  config: Config;
  /** The fields that the model has no place for, as they came. */
  foreign: Record<string, unknown>;
}

const STREAM_LIMITS = ["maxConsumers", "maxMessages", "maxBytes", "maxMessagesPerSubject", "maxMessageBytes"] as const;

export function readReportedStream(json: object): Reported<StreamConfig> {
  const { config: known, foreign } = readKnown(STREAM_CONFIG, json);
  const config = withDefaults<StreamConfig>(UNSET_STREAM, known);
  config.metadata = userMetadata(config.metadata);
  for (const limit of STREAM_LIMITS) config[limit] = settleLimit(config[limit], limit, false);
  if (config.placement?.cluster === "" && config.placement.tags.length === 0) delete config.placement;
  return { config, foreign };
}

export function readReportedConsumer(json: object, name: string): Reported<ConsumerConfig> {
  const { config: known, foreign } = readKnown(CONSUMER_CONFIG, json);
  const draft = draftOfConsumer({ ...known, direct: false, sourcing: false }, name);
  const config = withDefaults<ConsumerConfig>(UNSET_CONSUMER, draft);
  config.metadata = userMetadata(config.metadata);
  config.filtersListed &&= config.filters.length > 0;
  config.pauseUntil = pauseTimeOf(known.pauseUntil);
  return { config, foreign };
}

function readKnown<Model>(codec: Codec<Partial<Model>>, json: object): Reported<Partial<Model>> {
  const reported: Reported<Partial<Model>> = { config: {}, foreign: {} };
  for (const [field, value] of Object.entries(json)) {
    try {
      // The codecs take integers as `parseRequest` gives them.
      Object.assign(reported.config, codec.read(parseRequest(writeJson({ [field]: value })), ""));
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      if (value) reported.foreign[field] = value;
    }
  }
  return reported;
}
