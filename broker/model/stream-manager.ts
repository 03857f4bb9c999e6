import type { ConsumerDraft } from "./consumer-config.ts";
import type { ConsumerInfo, StreamInfo } from "./info.ts";
import type { StreamDraft } from "./stream-config.ts";

/** One account's streams and consumers, as manifests need them. Refusals are `BrokerError`s. */
export interface StreamManager {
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
