import { CONSUMER_CONFIG, wireOfConsumer } from "../model/api/consumer-config-json.ts";
import { readReportedConsumer, readReportedStream, type Reported } from "../model/api/reported-config.ts";
import { STREAM_CONFIG } from "../model/api/stream-config-json.ts";
import type { ConsumerConfig, ConsumerDraft } from "../model/consumer-config.ts";
import { unless } from "../model/errors.ts";
import { listConsumers, listStreamNames, SilentConsumer } from "../model/origin-reports.ts";
import type { StreamConfig, StreamDraft } from "../model/stream-config.ts";
import type { AssetManager, SeenStream } from "../model/stream-manager.ts";
import { settleStream } from "../model/stream-rules.ts";
import { parseTimeMicros } from "../model/time-text.ts";
import type { Client } from "./client.ts";
import { ClientFailure } from "./failures.ts";

type FoundStream = Reported<StreamConfig> & SeenStream;
type FoundConsumer = Reported<ConsumerConfig>;

interface StreamReply {
  config: object;
  state: { messages: number; bytes: number; num_subjects?: number; first_ts: string };
}

interface ConsumerReply {
  name: string;
  config: object;
}

/** The streams and consumers of a login's account on Millrace or nats-server, in the model's terms. */
export class JetStreamAssets implements AssetManager<FoundStream, FoundConsumer> {
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  streamNames(): Promise<string[]> {
    return listStreamNames((offset) => this.#client.api("STREAM.NAMES", [], { offset }));
  }

  async findStream(name: string): Promise<FoundStream | undefined> {
    const reply = await unless("streamNotFound", this.#client.api<StreamReply>("STREAM.INFO", [name]));
    return reply && streamOf(reply);
  }

  /** Fields that only the server knows stay as they are, here and for a consumer. */
  async putStream(draft: StreamDraft): Promise<FoundStream> {
    const found = await this.findStream(draft.name);
    const config = { ...found?.foreign, ...(STREAM_CONFIG.write(settleStream(draft, false)) as object) };
    return streamOf(await this.#client.api(found ? "STREAM.UPDATE" : "STREAM.CREATE", [draft.name], config));
  }

  /** Without those that feed mirrors and sources, which the brokers make themselves. */
  async consumers(stream: string): Promise<FoundConsumer[]> {
    const listed = await listConsumers((offset) => this.#client.api("CONSUMER.LIST", [stream], { offset })).catch(
      (error: unknown) => {
        throw error instanceof SilentConsumer ? new ClientFailure(`In ${stream}, ${error.message}. Try again.`) : error;
      },
    );
    return listed
      .filter(({ config }) => !config.sourcing)
      .map(consumerOf)
      .sort((one, other) => (one.config.name < other.config.name ? -1 : 1));
  }

  async findConsumer(stream: string, name: string): Promise<FoundConsumer | undefined> {
    const reply = await unless("consumerNotFound", this.#client.api<ConsumerReply>("CONSUMER.INFO", [stream, name]));
    return reply && consumerOf(reply);
  }

  async putConsumer(stream: string, draft: ConsumerDraft): Promise<FoundConsumer> {
    const found = await this.findConsumer(stream, draft.name);
    // An update leaves the pause as it is.
    if (found && parseTimeMicros(found.config.pauseUntil) !== parseTimeMicros(draft.pauseUntil ?? ""))
      await this.#client.api("CONSUMER.PAUSE", [stream, draft.name], { pause_until: draft.pauseUntil });
    const wire = wireOfConsumer(draft);
    const config = { ...found?.foreign, ...(CONSUMER_CONFIG.write(wire) as object) };
    // As other clients do, for logins whose permissions name the filter.
    const filter = wire.filter && wire.filter !== ">" ? `.${wire.filter}` : "";
    const endpoint = `CONSUMER.CREATE.${stream}.${draft.name}${filter}`;
    return consumerOf(await this.#client.api(endpoint, [], { stream_name: stream, config }));
  }
}

function streamOf({ config, state }: StreamReply): FoundStream {
  const { messages, bytes, num_subjects: subjectCount = 0, first_ts: firstTime } = state;
  const firstTimeMicros = parseTimeMicros(firstTime) ?? 0;
  return { ...readReportedStream(config), state: { messages, bytes, subjectCount, firstTimeMicros } };
}

function consumerOf({ name, config }: ConsumerReply): FoundConsumer {
  return readReportedConsumer(config, name);
}
