import type { Binding, Exchange } from "./amqp/topology.ts";
import type { ByteString } from "./bytes.ts";
import type { ConsumerDraft } from "./consumer-config.ts";
import type { ConsumerInfo, StreamInfo } from "./info.ts";
import type { StreamDraft } from "./stream-config.ts";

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

/** One account's streams and consumers, as manifests need them. Refusals are `BrokerError`s. */
export interface StreamManager extends TopologyManager {
  streamNames(): Promise<string[]>;
  findStream(name: string): Promise<StreamInfo | undefined>;
  /** Creates it, or updates it to exactly this draft. */
  putStream(draft: StreamDraft): Promise<StreamInfo>;
  deleteStream(name: string): Promise<void>;
  consumerNames(stream: string): Promise<string[]>;
  findConsumer(stream: string, name: string): Promise<ConsumerInfo | undefined>;
  putConsumer(stream: string, draft: ConsumerDraft): Promise<ConsumerInfo>;
  deleteConsumer(stream: string, name: string): Promise<void>;
}
