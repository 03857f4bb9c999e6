import { randomBytes } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { Client } from "../client/client.ts";
import { ClientFailure, hasNoResponders, isForbidden } from "../client/failures.ts";
import { codeOf, unless } from "../model/errors.ts";
import type { Endpoint } from "./endpoint.ts";
import { Wire } from "./wire.ts";

const POLL_MS = 5;
/** Connections that are being opened at one time. */
const DIALS_AT_ONCE = 50;

export interface Group {
  leader?: string;
  replicas?: { current: boolean }[];
}

export interface StreamInfo {
  state: { messages: number; last_seq: number };
  cluster?: Group;
}

class ApiRefusal extends ClientFailure {
  readonly code: number;

  constructor(request: string, { description, err_code }: { description: string; err_code: number }) {
    super(`The broker refused ${request}: ${description} (${err_code}).`);
    this.code = err_code;
  }
}

/** Whether a request is known to have had no effect. */
export function isRefusal(error: unknown): boolean {
  if (error instanceof ApiRefusal) return error.code !== codeOf("unavailable");
  return hasNoResponders(error) || isForbidden(error);
}

/** Chooses the broker to load, given the leader of the stream or the consumer if there is one. */
export type Entrance = (leader?: string) => Endpoint;

export function uniqueToken(): string {
  return randomBytes(5).toString("hex");
}

export function newInbox(): string {
  return `_INBOX.${uniqueToken()}`;
}

/** Owns the connections and the streams of some runs. It removes only streams that it has named itself. */
export class Session {
  readonly entrance: Entrance;
  readonly #client: Client;
  readonly #wires = new Set<Wire>();
  readonly #streams = new Set<string>();
  #interruption: Error | undefined;

  constructor(client: Client, entrance: Entrance) {
    this.#client = client;
    this.entrance = entrance;
  }

  /** Those that are not known to be removed. */
  get streams(): string[] {
    return [...this.#streams];
  }

  async api<Answer>(request: string, body?: object): Promise<Answer> {
    if (this.#interruption) throw this.#interruption;
    return this.#ask(request, body);
  }

  /** Gives the stream a new name, and waits until all its replicas are there. */
  async createStream(configOf: (token: string) => { name: string }): Promise<{ token: string; leader?: string }> {
    const token = uniqueToken();
    const config = { description: "Made by millrace bench, and safe to delete", ...configOf(token) };
    // Noted first, since a request that gets no answer may yet have made it.
    this.#streams.add(config.name);
    try {
      await this.api(`STREAM.CREATE.${config.name}`, config);
    } catch (error) {
      if (isRefusal(error)) this.#streams.delete(config.name);
      throw error;
    }
    return { token, leader: await this.leaderOf(`STREAM.INFO.${config.name}`) };
  }

  /** Waits until every follower is current. A lone broker may name no leader. */
  async leaderOf(infoRequest: string): Promise<string | undefined> {
    const { cluster } = await this.until<{ cluster?: Group }>(infoRequest, "its replicas to catch up", (info) => {
      const followers = info.cluster?.replicas ?? [];
      return followers.every(({ current }) => current && info.cluster?.leader);
    });
    return cluster?.leader;
  }

  /** Repeats a request until its answer is as wanted. */
  async until<Answer>(request: string, awaited: string, isWanted: (answer: Answer) => boolean): Promise<Answer> {
    const { timeoutMs } = this.entrance();
    const deadline = performance.now() + timeoutMs;
    for (;;) {
      const answer = await this.api<Answer>(request);
      if (isWanted(answer)) return answer;
      if (performance.now() > deadline) {
        throw new ClientFailure(`Asked ${request} for ${timeoutMs} ms, waiting in vain for ${awaited}.`);
      }
      await delay(POLL_MS);
    }
  }

  async connect(endpoint: Endpoint, filters: readonly string[]): Promise<Wire> {
    if (this.#interruption) throw this.#interruption;
    const wire = new Wire(endpoint, filters);
    this.#wires.add(wire);
    await wire.opened;
    return wire;
  }

  async connectMany(count: number, connect: (position: number) => Promise<Wire>): Promise<Wire[]> {
    const wires: Wire[] = [];
    while (wires.length < count) {
      const length = Math.min(DIALS_AT_ONCE, count - wires.length);
      wires.push(...(await Promise.all(Array.from({ length }, (_, at) => connect(wires.length + at)))));
    }
    return wires;
  }

  /** Waits for the runs on these connections, and closes them all as soon as one fails. */
  async conclude(wires: readonly Wire[], runs: readonly Promise<void>[]): Promise<void> {
    try {
      await Promise.all(runs);
    } finally {
      for (const wire of wires) {
        wire.close();
        this.#wires.delete(wire);
      }
    }
  }

  /** Fails what is running, and all that is begun later, except `clear`. */
  interrupt(reason: Error): void {
    this.#interruption = reason;
    for (const wire of this.#wires) wire.close(reason);
  }

  /** Closes the connections and removes the streams. */
  async clear(): Promise<void> {
    await this.conclude([...this.#wires], []);
    for (const name of this.#streams) {
      await unless("streamNotFound", this.#ask(`STREAM.DELETE.${name}`));
      this.#streams.delete(name);
    }
  }

  async #ask<Answer>(request: string, body?: object): Promise<Answer> {
    type Refusable = Answer & { error?: { description: string; err_code: number } };
    const answer = await this.#client.request<Refusable>(`$JS.API.${request}`, body);
    if (answer.error) throw new ApiRefusal(request, answer.error);
    return answer;
  }
}
