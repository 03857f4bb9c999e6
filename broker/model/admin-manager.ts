import { ADMIN_PATHS, type BindingList, type NameList } from "./admin-contract.ts";
import type { Binding, Exchange } from "./amqp/topology.ts";
import type { ByteString } from "./bytes.ts";
import type { ConsumerDraft } from "./consumer-config.ts";
import { isFailure } from "./errors.ts";
import type { ClusterStatus, ConsumerInfo, StreamInfo } from "./info.ts";
import type { StreamDraft } from "./stream-config.ts";
import type { StreamManager } from "./stream-manager.ts";

const MISSING = ["streamNotFound", "consumerNotFound", "exchangeNotFound"] as const;

/** One account of one cluster, through the admin API. A subclass carries the requests. */
export abstract class AdminManager implements StreamManager {
  /** Any route of the admin API. The account and `names` fill in the pattern, and a refusal is thrown as a `BrokerError`. */
  abstract call<Reply>(method: string, pattern: string, names?: object, body?: object): Promise<Reply>;

  cluster(): Promise<ClusterStatus> {
    return this.call("GET", ADMIN_PATHS.cluster);
  }

  async streamNames(): Promise<string[]> {
    return (await this.call<NameList>("GET", ADMIN_PATHS.streams)).names;
  }

  findStream(stream: string): Promise<StreamInfo | undefined> {
    return unlessMissing(this.call("GET", ADMIN_PATHS.stream, { stream }));
  }

  putStream(draft: StreamDraft): Promise<StreamInfo> {
    return this.call("PUT", ADMIN_PATHS.stream, { stream: draft.name }, draft);
  }

  /** Succeeds when it is gone already. */
  async deleteStream(stream: string): Promise<void> {
    await unlessMissing(this.call("DELETE", ADMIN_PATHS.stream, { stream }));
  }

  async consumerNames(stream: string): Promise<string[]> {
    return (await this.call<NameList>("GET", ADMIN_PATHS.consumers, { stream })).names;
  }

  findConsumer(stream: string, consumer: string): Promise<ConsumerInfo | undefined> {
    return unlessMissing(this.call("GET", ADMIN_PATHS.consumer, { stream, consumer }));
  }

  putConsumer(stream: string, draft: ConsumerDraft): Promise<ConsumerInfo> {
    return this.call("PUT", ADMIN_PATHS.consumer, { stream, consumer: draft.name }, draft);
  }

  /** Succeeds when it is gone already. */
  async deleteConsumer(stream: string, consumer: string): Promise<void> {
    await unlessMissing(this.call("DELETE", ADMIN_PATHS.consumer, { stream, consumer }));
  }

  findExchange(exchange: ByteString): Promise<Exchange | undefined> {
    return unlessMissing(this.call("GET", ADMIN_PATHS.exchange, { exchange }));
  }

  declareExchange(exchange: Exchange): Promise<Exchange> {
    return this.call("PUT", ADMIN_PATHS.exchange, { exchange: exchange.name }, exchange);
  }

  deleteExchange(exchange: ByteString): Promise<void> {
    return this.call("DELETE", ADMIN_PATHS.exchange, { exchange });
  }

  async bindingsTo(to: Binding["to"], destination: ByteString): Promise<Binding[]> {
    return (await this.call<BindingList>("GET", ADMIN_PATHS.bindings, { to, destination })).bindings;
  }

  bind(binding: Binding): Promise<void> {
    return this.call("POST", ADMIN_PATHS.bind, {}, binding);
  }

  unbind(binding: Binding): Promise<void> {
    return this.call("POST", ADMIN_PATHS.unbind, {}, binding);
  }
}

async function unlessMissing<Reply>(call: Promise<Reply>): Promise<Reply | undefined> {
  try {
    return await call;
  } catch (error) {
    if (MISSING.some((failure) => isFailure(error, failure))) return undefined;
    throw error;
  }
}
