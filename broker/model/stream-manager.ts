import type { Binding, Exchange } from "./amqp/topology.ts";
import type { ByteString } from "./bytes.ts";
import type { ConsumerDraft } from "./consumer-config.ts";
import type { ConsumerInfo, StreamInfo, StreamState } from "./info.ts";
import type { StreamConfig, StreamDraft } from "./stream-config.ts";

/** One account's exchanges and bindings. Each change does nothing where it has been done already. */
export interface TopologyManager {
  findExchange(name: ByteString): Promise<Exchange | undefined>;
  /** Resolves to the exchange of that name, which may be one that somebody else has declared otherwise. */
  declareExchange(exchange: Exchange): Promise<Exchange>;
  deleteExchange(name: ByteString): Promise<void>;
  bindingsTo(to: Binding["to"], destination: ByteString): Promise<Binding[]>;
  bind(binding: Binding): Promise<void>;
  unbind(binding: Binding): Promise<void>;
}

export interface SeenStream {
  config: StreamConfig;
  state: Pick<StreamState, "messages" | "bytes" | "subjectCount" | "firstTimeMicros">;
}

export type SeenConsumer = Pick<ConsumerInfo, "config" | "diverged">;

/** What it takes to apply streams and consumers, which any JetStream client can do. */
export interface AssetManager<Stream extends SeenStream = SeenStream, Consumer extends SeenConsumer = SeenConsumer> {
  findStream(name: string): Promise<Stream | undefined>;
  /** Creates it, or updates it to exactly this draft. */
  putStream(draft: StreamDraft): Promise<Stream>;
  findConsumer(stream: string, name: string): Promise<Consumer | undefined>;
  putConsumer(stream: string, draft: ConsumerDraft): Promise<Consumer>;
}

/** One account's streams and consumers, as manifests need them. Refusals are `BrokerError`s. */
export interface StreamManager extends AssetManager<StreamInfo, ConsumerInfo>, TopologyManager {
  streamNames(): Promise<string[]>;
  deleteStream(name: string): Promise<void>;
  consumerNames(stream: string): Promise<string[]>;
  deleteConsumer(stream: string, name: string): Promise<void>;
}
