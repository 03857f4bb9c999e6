import { lookup } from "node:dns/promises";
import { formatAddress } from "../model/address.ts";
import { ADMIN_PATHS, adminPath, READINESS_PATH, type AdminErrorBody } from "../model/admin-contract.ts";
import { BACKUP_PATHS, type CatalogList, type ListedStream } from "../model/backup-contract.ts";
import type { ClusterStatus } from "../model/info.ts";
import { BrokerError, type Failure } from "../model/errors.ts";
import { parseJson, writeJson } from "../model/json.ts";
import { BackupError, PassingError } from "./failures.ts";

const READINESS_TIMEOUT_MS = 3000;
const REQUEST_TIMEOUT_MS = 60_000;

/** What a change of leader or a restart causes. */
const PASSING: ReadonlySet<Failure | undefined> = new Set([
  "unavailable",
  "streamOffline",
  "snapshotFailed",
  "restoreFailed",
] as const);

/** The stream was deleted meanwhile. */
class StreamGone extends PassingError {}

export function unlessGone<Reply>(call: Promise<Reply>): Promise<Reply | undefined> {
  return call.catch((error: Error) => {
    if (!(error instanceof StreamGone)) throw error;
    return undefined;
  });
}

/** A cluster's admin API. Requests stay with one ready broker until one of them fails. */
export class Brokers {
  readonly #urls: readonly URL[];
  readonly #token: string;
  #chosen: string | undefined;

  constructor(urls: readonly URL[], token: string) {
    this.#urls = urls;
    this.#token = token;
  }

  cluster(): Promise<ClusterStatus> {
    return this.call("GET", ADMIN_PATHS.cluster);
  }

  catalog(): Promise<CatalogList> {
    return this.call("GET", BACKUP_PATHS.catalog);
  }

  async streams(): Promise<ListedStream[]> {
    return (await this.catalog()).streams;
  }

  /** Succeeds when it is gone already. */
  async deleteStream(account: string, stream: string): Promise<void> {
    await unlessGone(this.call("DELETE", ADMIN_PATHS.stream, { account, stream }));
  }

  async call<Reply>(
    method: string,
    pattern: string,
    names: Record<string, string> = {},
    body?: object,
  ): Promise<Reply> {
    // The complaint of `fetch` would quote the token.
    if (/[\r\n]/.test(this.#token.trimEnd())) throw new BackupError("The admin token has a line break.");
    const origin = (this.#chosen ??= await this.#choose());
    try {
      return await this.#send(origin, method, adminPath(pattern, names), body, names.stream);
    } catch (error) {
      this.#chosen = undefined;
      throw error;
    }
  }

  async #send<Reply>(origin: string, method: string, path: string, body?: object, stream?: string): Promise<Reply> {
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const request = { method, headers, body: body && writeJson(body) };
    const { status, reply } = await exchange(origin + path, request, REQUEST_TIMEOUT_MS).catch((error: Error) => {
      throw new PassingError(`The broker at ${origin} did not answer: ${causeOf(error)}.`);
    });
    if (status < 400) return reply as Reply;
    const { message, refusal } = reply as AdminErrorBody;
    const text = `The broker at ${origin} refused${stream ? ` for stream ${stream}` : ""}: ${message}.`;
    const cause = refusal && new BrokerError(refusal.failure, refusal.detail);
    if (refusal?.failure === "streamNotFound") throw new StreamGone(text, { cause });
    throw new (PASSING.has(refusal?.failure) ? PassingError : BackupError)(text, { cause });
  }

  /** The first to answer, so that a broker which is cut off or away holds nothing up. */
  async #choose(): Promise<string> {
    const candidates = this.#urls.map(async (url) => Promise.any((await originsOf(url)).map(ifReady)));
    try {
      return await Promise.any(candidates);
    } catch (error) {
      throw new PassingError(
        `No broker is ready at ${this.#urls.map(({ origin }) => origin).join(", ")}: ${causeOf(error as Error)}.`,
      );
    }
  }
}

/** A name may stand for several brokers. A certificate is for the name, so that stays under TLS. */
async function originsOf({ protocol, hostname, port, origin }: URL): Promise<string[]> {
  if (protocol === "https:" || hostname.startsWith("[")) return [origin];
  const found = await lookup(hostname, { all: true });
  return found.map(({ address }) => `http://${formatAddress({ host: address, port: Number(port || 80) })}`);
}

async function ifReady(origin: string): Promise<string> {
  const { status, reply } = await exchange(origin + READINESS_PATH, {}, READINESS_TIMEOUT_MS);
  if (status !== 200) throw new Error((reply as { error?: string } | undefined)?.error ?? `status ${status}`);
  return origin;
}

async function exchange(
  url: string,
  request: RequestInit,
  timeoutMs: number,
): Promise<{ status: number; reply: unknown }> {
  const response = await fetch(url, { ...request, redirect: "error", signal: AbortSignal.timeout(timeoutMs) });
  const text = await response.text();
  return { status: response.status, reply: text === "" ? undefined : parseJson(text) };
}

function causeOf(error: Error): string {
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error.cause;
  return inner instanceof Error ? causeOf(inner) : error.message;
}
