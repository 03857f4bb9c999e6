import { floorOf, listLastingConsumers, type ReportedConsumer } from "../../model/origin-reports.ts";
import type { Client } from "../client.ts";
import { ClientFailure, explainFailure } from "../failures.ts";
import type { WireStream } from "./configs.ts";

const STREAM_NOT_FOUND = 10059;
const NO_MESSAGE_FOUND = 10037;
const UNAVAILABLE = 503;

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

/** The JetStream API at one end of a migration. Every failure says which end that is. */
export class Side {
  readonly #client: Client;
  readonly #title: string;
  readonly #prefix: string;

  constructor(client: Client, title: "the origin" | "the destination", prefix = "$JS.API") {
    this.#client = client;
    this.#title = title;
    this.#prefix = prefix;
  }

  async streamNames(): Promise<string[]> {
    const names: string[] = [];
    for (;;) {
      const page = await this.#ask<{ total: number; streams: string[] | null }>("STREAM.NAMES", {
        offset: names.length,
      });
      names.push(...(page.streams ?? []));
      if (names.length >= page.total || !page.streams?.length) return names;
    }
  }

  describe(stream: string): Promise<WireInfo> {
    return this.#ask(`STREAM.INFO.${stream}`);
  }

  find(stream: string): Promise<WireInfo | undefined> {
    return unless(STREAM_NOT_FOUND, this.describe(stream));
  }

  async put(action: "CREATE" | "UPDATE", config: WireStream): Promise<void> {
    await this.#ask(`STREAM.${action}.${config.name}`, config);
  }

  async hasMessageAfter(stream: string, sequence: number): Promise<boolean> {
    const query = { seq: sequence + 1, next_by_subj: ">" };
    return (await unless(NO_MESSAGE_FOUND, this.#ask(`STREAM.MSG.GET.${stream}`, query))) !== undefined;
  }

  async consumers(stream: string): Promise<Map<string, ConsumerStand>> {
    const listed = await listLastingConsumers((offset) => this.#ask(`CONSUMER.LIST.${stream}`, { offset })).catch(
      (error: Error) => {
        throw error instanceof ClientFailure ? error : new ClientFailure(`At ${this.#title}, ${error.message}.`);
      },
    );
    return new Map(listed.map((consumer) => [consumer.name, standOf(consumer)]));
  }

  async #ask<Reply>(endpoint: string, body?: object): Promise<Reply> {
    const answer = await this.#client
      .request<Reply & Answer>(`${this.#prefix}.${endpoint}`, body)
      .catch((error: unknown) => {
        const explanation = explainFailure(error);
        throw explanation === undefined
          ? error
          : new ClientFailure(`${endpoint} failed at ${this.#title}. ${explanation}`);
      });
    if (!answer.error) return answer;
    const { code, err_code: errorCode, description } = answer.error;
    const message = `${endpoint} was refused at ${this.#title}: ${description}.`;
    throw code === UNAVAILABLE ? new ClientFailure(message) : new Refusal(message, errorCode);
  }
}

function standOf(consumer: ReportedConsumer): ConsumerStand {
  return { floor: floorOf(consumer), unacked: consumer.num_ack_pending, used: consumer.delivered.consumer_seq > 0 };
}

async function unless<Reply>(code: number, reply: Promise<Reply>): Promise<Reply | undefined> {
  try {
    return await reply;
  } catch (error) {
    if (error instanceof Refusal && error.code === code) return undefined;
    throw error;
  }
}
