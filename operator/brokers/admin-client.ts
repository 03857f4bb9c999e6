import { request, type Agent } from "node:http";
import { text as readText } from "node:stream/consumers";
import { formatAddress, type Address } from "../../broker/model/address.ts";
import {
  ADMIN_PATHS,
  adminPath,
  READINESS_PATH,
  type AdminErrorBody,
  type BindingList,
  type NameList,
} from "../../broker/model/admin-contract.ts";
import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";
import type { Binding, Exchange } from "../../broker/model/amqp/topology.ts";
import type { ByteString } from "../../broker/model/bytes.ts";
import type { ConsumerDraft } from "../../broker/model/consumer-config.ts";
import { BrokerError, isFailure } from "../../broker/model/errors.ts";
import type { ClusterStatus, ConsumerInfo, StreamInfo } from "../../broker/model/info.ts";
import { parseJson, writeJson } from "../../broker/model/json.ts";
import type { StreamDraft } from "../../broker/model/stream-config.ts";
import type { StreamManager } from "../../broker/model/stream-manager.ts";
import { responseTo } from "../http.ts";

const REQUEST_TIMEOUT_MS = 15_000;
const READINESS_TIMEOUT_MS = 2000;
const MISSING = ["streamNotFound", "consumerNotFound", "exchangeNotFound"] as const;

/** No broker answered, or one did with something other than a `BrokerError`. */
export class AdminError extends Error {}

export interface AdminAccess {
  token: string;
  /** An agent for HTTPS knows whom to trust. */
  agent: Agent & { protocol?: string };
}

/** One account of one cluster. Every request may be repeated, so it goes to each broker until one answers. */
export class AdminClient implements StreamManager {
  readonly #brokers: readonly Address[];
  readonly #access: AdminAccess;
  readonly #account: string;

  constructor(brokers: readonly Address[], access: AdminAccess, account: string = DEFAULT_ACCOUNT) {
    this.#brokers = brokers;
    this.#access = access;
    this.#account = account;
  }

  inAccount(account: string): AdminClient {
    return new AdminClient(this.#brokers, this.#access, account);
  }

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

  /** Any route of the admin API. `names` fills in the pattern, and a refusal is thrown as a `BrokerError`. */
  async call<Reply>(method: string, pattern: string, names: object = {}, body?: object): Promise<Reply> {
    const { status, text } = await this.#send(method, adminPath(pattern, { account: this.#account, ...names }), body);
    const reply = text === "" ? undefined : parseJson(text);
    if (status < 400) return reply as Reply;
    const { message, refusal } = reply as AdminErrorBody;
    if (refusal) throw new BrokerError(refusal.failure, refusal.detail);
    throw new AdminError(`A broker answered ${status}: ${message}`);
  }

  async #send(method: string, path: string, body: object | undefined): Promise<{ status: number; text: string }> {
    const { token, agent } = this.#access;
    const payload = body ? writeJson(body) : "";
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      "content-length": Buffer.byteLength(payload),
    };
    const failures: string[] = [];
    for (const broker of this.#brokers) {
      try {
        const sending = request({ ...broker, protocol: agent.protocol, agent, method, path, headers });
        const response = await responseTo(sending, payload, REQUEST_TIMEOUT_MS);
        return { status: response.statusCode ?? 0, text: await readText(response) };
      } catch (error) {
        failures.push(`${formatAddress(broker)} (${(error as Error).message})`);
      }
    }
    throw new AdminError(`No broker answered: ${failures.join(", ")}`);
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

/** What a broker gives as its reason for not being ready, if it listens yet and has one. */
export async function askWhyNotReady(broker: Address): Promise<string | undefined> {
  try {
    const signal = AbortSignal.timeout(READINESS_TIMEOUT_MS);
    const response = await fetch(`http://${formatAddress(broker)}${READINESS_PATH}`, { signal });
    return ((await response.json()) as { error?: string }).error;
  } catch {
    return undefined;
  }
}
