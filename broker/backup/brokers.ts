import { lookup } from "node:dns/promises";
import { AdminRefusal, askAdmin, causeOf, type AdminAccess } from "../http-client/admin.ts";
import { formatAddress } from "../model/address.ts";
import { ADMIN_PATHS, adminPath, READINESS_PATH } from "../model/admin-contract.ts";
import { BACKUP_PATHS, type CatalogList, type ListedStream } from "../model/backup-contract.ts";
import type { ClusterStatus } from "../model/info.ts";
import type { Failure } from "../model/errors.ts";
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
  readonly #access: AdminAccess;
  #chosen: string | undefined;

  constructor(access: AdminAccess) {
    this.#access = access;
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
    const origin = (this.#chosen ??= await this.#choose());
    const path = adminPath(pattern, names);
    try {
      return await askAdmin({ origin, method, path, body, timeoutMs: REQUEST_TIMEOUT_MS }, this.#access);
    } catch (error) {
      this.#chosen = undefined;
      throw failureOf(error, origin, names.stream);
    }
  }

  /** The first to answer, so that a broker which is cut off or away holds nothing up. */
  async #choose(): Promise<string> {
    const { urls, ca } = this.#access;
    const ifReady = async (origin: string): Promise<string> => {
      await askAdmin({ origin, path: READINESS_PATH, timeoutMs: READINESS_TIMEOUT_MS }, { ca });
      return origin;
    };
    try {
      return await Promise.any(urls.map(async (url) => Promise.any((await originsOf(url)).map(ifReady))));
    } catch (error) {
      throw new PassingError(
        `No broker is ready at ${urls.map(({ origin }) => origin).join(", ")}: ${causeOf(error)}.`,
      );
    }
  }
}

function failureOf(error: unknown, origin: string, stream: string | undefined): BackupError {
  if (!(error instanceof AdminRefusal))
    return new PassingError(`The broker at ${origin} did not answer: ${causeOf(error)}.`);
  const { message, refusal: cause } = error;
  const text = `The broker at ${origin} refused${stream ? ` for stream ${stream}` : ""}: ${message}.`;
  if (cause?.failure === "streamNotFound") return new StreamGone(text, { cause });
  return new (PASSING.has(cause?.failure) ? PassingError : BackupError)(text, { cause });
}

/** A name may stand for several brokers. A certificate is for the name, so that stays under TLS. */
async function originsOf({ protocol, hostname, port, origin }: URL): Promise<string[]> {
  if (protocol === "https:" || hostname.startsWith("[")) return [origin];
  const found = await lookup(hostname, { all: true });
  return found.map(({ address }) => `http://${formatAddress({ host: address, port: Number(port || 80) })}`);
}
