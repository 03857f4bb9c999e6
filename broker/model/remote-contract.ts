import type { ConsumerDraft } from "./consumer-config.ts";
import type { Message } from "./message.ts";
import type { Remote } from "./remotes.ts";

/** A client's way to a JetStream API: a connection to another cluster, or an account's imports. */
export interface Line {
  /** The handler is lent each message. Returns the function that ends it. */
  subscribe(subject: string, handler: (message: Message) => void): () => void;
  /** Where nobody listens, the reply subject gets the status 503. */
  publish(subject: string, message: { body?: string; reply?: string; headers?: Record<string, string> }): void;
  close(): void;
}

/** What a broker needs to reach other clusters. */
export interface RemoteAccess {
  /** The setting `jetstream.remotes`, which a reload replaces. */
  allowedHosts: readonly string[];
  /** A line does not reconnect. `lost` is called when it ends, or the remote denies it something. */
  dial(remote: Remote, lost: (reason: string) => void): Promise<Line>;
  /** Of a consumer's config as a JetStream API reports it. */
  readConsumer(name: string, config: unknown): ConsumerDraft;
}
