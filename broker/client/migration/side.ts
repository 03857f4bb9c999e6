import { setTimeout as delay } from "node:timers/promises";
import { errors } from "@nats-io/transport-node";
import { unless } from "../../model/errors.ts";
import {
  floorOf,
  listLastingConsumers,
  listStreamNames,
  SilentConsumer,
  type ReportedConsumer,
} from "../../model/origin-reports.ts";
import type { Client } from "../client.ts";
import { ClientFailure, explainFailure, hasNoResponders } from "../failures.ts";
import type { WireStream } from "./configs.ts";

const UNAVAILABLE = 503;
/** Temporarily unavailable, not the leader, stream offline, and consumer offline. */
const LEADERLESS = [10008, 10009, 10118, 10119];
const RETRY_MS = 250;

export interface Patience {
  /** How long a request is repeated after it first finds no leader. */
  waitMs: number;
  note: (line: string) => Promise<void>;
}

export interface WireInfo {
  config: WireStream;
  state: { messages: number; first_seq: number; last_seq: number };
  mirror?: { error?: { description: string } };
}

export interface ConsumerStand {
  floor: number;
  unacked: number;
  /** Whether it has delivered anything. */
  used: boolean;
}

interface Answer {
  error?: { code: number; err_code: number; description: string };
}

/** The request is known to have changed nothing. */
export class Refusal extends ClientFailure {
  readonly code: number;

  constructor(message: string, code: number) {
    super(message);
    this.code = code;
  }
}

/** It may pass, as an election does. The request may have taken effect. */
class Unavailable extends ClientFailure {}

/** The JetStream API at one end of a migration. It waits out elections, and every failure says which end that is. */
export class Side {
  readonly #client: Client;
  readonly #title: string;
  readonly #patience: Patience;
  readonly #prefix: string;
  #hasAnswered = false;

  constructor(client: Client, title: "the origin" | "the destination", patience: Patience, prefix = "$JS.API") {
    this.#client = client;
    this.#title = title;
    this.#patience = patience;
    this.#prefix = prefix;
  }

  streamNames(): Promise<string[]> {
    return listStreamNames((offset) => this.#ask("STREAM.NAMES", { offset }));
  }

  describe(stream: string): Promise<WireInfo> {
    return this.#ask(`STREAM.INFO.${stream}`);
  }

  find(stream: string): Promise<WireInfo | undefined> {
    return unless("streamNotFound", this.describe(stream));
  }

  async put(action: "CREATE" | "UPDATE", config: WireStream): Promise<void> {
    await this.#patiently((again) =>
      this.#askOnce(`STREAM.${action}.${config.name}`, config).catch((error: unknown) => {
        // An earlier attempt may have taken effect.
        throw again && error instanceof Refusal ? new ClientFailure(error.message) : error;
      }),
    );
  }

  async hasMessageAfter(stream: string, sequence: number): Promise<boolean> {
    const query = { seq: sequence + 1, next_by_subj: ">" };
    return (await unless("messageNotFound", this.#ask(`STREAM.MSG.GET.${stream}`, query))) !== undefined;
  }

  async consumers(stream: string): Promise<Map<string, ConsumerStand>> {
    const page = (offset: number): Promise<unknown> => this.#askOnce(`CONSUMER.LIST.${stream}`, { offset });
    const listed = await this.#patiently(() =>
      listLastingConsumers(page).catch((error: Error) => {
        if (error instanceof ClientFailure) throw error;
        const message = `In ${stream} at ${this.#title}, ${error.message}.`;
        throw error instanceof SilentConsumer ? new Unavailable(message) : new ClientFailure(message);
      }),
    );
    return new Map(listed.map((consumer) => [consumer.name, standOf(consumer)]));
  }

  #ask<Reply>(endpoint: string, body?: object): Promise<Reply> {
    return this.#patiently(() => this.#askOnce(endpoint, body));
  }

  async #patiently<Reply>(attempt: (again: boolean) => Promise<Reply>): Promise<Reply> {
    const { waitMs, note } = this.#patience;
    let deadlineMs: number | undefined;
    for (; ; await delay(RETRY_MS)) {
      try {
        return await attempt(deadlineMs !== undefined);
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        if (deadlineMs === undefined) await note(`${error.message} Trying again.`);
        deadlineMs ??= Date.now() + waitMs;
        if (Date.now() >= deadlineMs) throw new ClientFailure(`${error.message} That outlasted --wait.`);
      }
    }
  }

  async #askOnce<Reply>(endpoint: string, body?: object): Promise<Reply> {
    const answer = await this.#client
      .request<Reply & Answer>(`${this.#prefix}.${endpoint}`, body)
      .catch((error: unknown) => {
        throw this.#explain(endpoint, error);
      });
    this.#hasAnswered = true;
    if (!answer.error) return answer;
    const { code, err_code: errorCode, description } = answer.error;
    const message = `${endpoint} was refused at ${this.#title}: ${description}.`;
    if (LEADERLESS.includes(errorCode)) throw new Unavailable(message);
    throw code === UNAVAILABLE ? new ClientFailure(message) : new Refusal(message, errorCode);
  }

  #explain(endpoint: string, error: unknown): unknown {
    const failed = `${endpoint} failed at ${this.#title}.`;
    // From the start, it is a wrong domain or a server without JetStream, which no wait will mend.
    if (hasNoResponders(error))
      return new (this.#hasAnswered ? Unavailable : ClientFailure)(`${failed} No JetStream answers ${this.#prefix}.`);
    const explanation = explainFailure(error);
    if (explanation === undefined) return error;
    return new (error instanceof errors.TimeoutError ? Unavailable : ClientFailure)(`${failed} ${explanation}`);
  }
}

function standOf(consumer: ReportedConsumer): ConsumerStand {
  return { floor: floorOf(consumer), unacked: consumer.num_ack_pending, used: consumer.delivered.consumer_seq > 0 };
}
