import { request, type Agent } from "node:http";
import { text as readText } from "node:stream/consumers";
import { formatAddress, type Address } from "../../broker/model/address.ts";
import { adminPath, READINESS_PATH, type AdminErrorBody } from "../../broker/model/admin-contract.ts";
import { AdminManager } from "../../broker/model/admin-manager.ts";
import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";
import { BrokerError } from "../../broker/model/errors.ts";
import { parseJson, writeJson } from "../../broker/model/json.ts";
import { responseTo } from "../http.ts";

const REQUEST_TIMEOUT_MS = 15_000;
const READINESS_TIMEOUT_MS = 2000;

/** No broker answered, or one did with something other than a `BrokerError`. */
export class AdminError extends Error {}

export interface AdminAccess {
  token: string;
  /** An agent for HTTPS knows whom to trust. */
  agent: Agent & { protocol?: string };
}

/** One account of one cluster. Every request may be repeated, so it goes to each broker until one answers. */
export class AdminClient extends AdminManager {
  readonly #brokers: readonly Address[];
  readonly #access: AdminAccess;
  readonly #account: string;

  constructor(brokers: readonly Address[], access: AdminAccess, account: string = DEFAULT_ACCOUNT) {
    super();
    this.#brokers = brokers;
    this.#access = access;
    this.#account = account;
  }

  inAccount(account: string): AdminClient {
    return new AdminClient(this.#brokers, this.#access, account);
  }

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
