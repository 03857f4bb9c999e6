// All that `import … from "millrace"` offers. It ships as it is, so it may import nothing.
/// <reference lib="esnext.disposable" />

export interface BrokerOptions {
  /** Where data is kept, also after `stop()`. The default is a temporary directory, which `stop()` removes. */
  directory?: string | undefined;
  /** Manifest files, or directories of them, to apply as `millrace serve -f` does. */
  manifests?: readonly string[] | undefined;
  /** Opens the AMQP port. */
  amqp?: boolean | undefined;
  /** Opens the admin port. */
  admin?: boolean | undefined;
  /** Settings with the keys and values of a YAML config file, such as `{ max_payload: "8MB" }`. */
  config?: Readonly<Record<string, unknown>> | undefined;
}

/** A URL is undefined while its port is not open. None holds credentials. */
export interface Broker {
  /** For NATS clients, such as `nats://127.0.0.1:40123`. */
  readonly url: string;
  readonly amqpUrl: string | undefined;
  readonly adminUrl: string | undefined;
  readonly websocketUrl: string | undefined;
  /** Closes every connection, port and file. It may be called again. Rejects if the broker's disk has failed. */
  stop(): Promise<void>;
  /** Stops the broker at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void>;
}

/**
 * Starts a broker with JetStream in this process, by default on a free port of 127.0.0.1. Resolves once it takes
 * clients and the manifests are applied. Rejects an option that is unknown or would have no effect.
 */
export function startBroker(options?: BrokerOptions): Promise<Broker>;
