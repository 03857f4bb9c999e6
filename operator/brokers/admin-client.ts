import type { Agent } from "node:http";
import { AdminRefusal, askAdmin, causeOf } from "../../broker/http-client/admin.ts";
import { formatAddress, type Address } from "../../broker/model/address.ts";
import { adminPath, READINESS_PATH } from "../../broker/model/admin-contract.ts";
import { AdminManager } from "../../broker/model/admin-manager.ts";
import { DEFAULT_ACCOUNT } from "../../broker/model/account.ts";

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
    const path = adminPath(pattern, { account: this.#account, ...names });
    const failures: string[] = [];
    for (const broker of this.#brokers) {
      const origin = `${this.#access.agent.protocol}//${formatAddress(broker)}`;
      try {
        return await askAdmin({ origin, method, path, body, timeoutMs: REQUEST_TIMEOUT_MS }, this.#access);
      } catch (error) {
        if (error instanceof AdminRefusal)
          throw error.refusal ?? new AdminError(`A broker answered ${error.status}: ${error.message}`);
        failures.push(`${formatAddress(broker)} (${causeOf(error)})`);
      }
    }
    throw new AdminError(`No broker answered: ${failures.join(", ")}`);
  }
}

/** What a broker gives as its reason for not being ready, if it listens yet and has one. */
export function askWhyNotReady(broker: Address): Promise<string | undefined> {
  return askAdmin({
    origin: `http://${formatAddress(broker)}`,
    path: READINESS_PATH,
    timeoutMs: READINESS_TIMEOUT_MS,
  }).then(
    () => undefined,
    (error: unknown) => (error instanceof AdminRefusal ? error.message : undefined),
  );
}
