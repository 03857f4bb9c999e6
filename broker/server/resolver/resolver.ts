import type { Logger } from "pino";
import type { Authenticator } from "../../auth/authenticator.ts";
import { definitionOf } from "../../auth/jwt/account-definition.ts";
import { ClaimError } from "../../auth/jwt/decode.ts";
import { turningPointsMs, unservedWishes, type TrustedAccount } from "../../auth/jwt/trusted-account.ts";
import { TrustedUsers } from "../../auth/jwt/trusted-users.ts";
import type { Clock, Timer } from "../../host/host.ts";
import { waitTowardsMs } from "../../host/waiting.ts";
import { StartupError } from "../../model/errors.ts";
import type { Trust } from "../../model/permissions.ts";
import type { AccountRegistry } from "../../routing/account-registry.ts";
import { readJwts, writeJwt, type PushedJwt } from "./jwt-directory.ts";
import { readTrust, usableAccount, type ReadTrust } from "./read-trust.ts";

/** Further pushes are refused until the disk has caught up. */
const MAX_WAITING_PUSHES = 4096;

type Held = TrustedAccount & { pushedMs: number };

export interface ResolverOptions {
  clock: Clock;
  logger: Logger;
  registry: AccountRegistry;
  /** The account's clients have to be checked again. */
  changed(account: string): void;
}

/** Holds the newest JWT of each account, from the config and from the directory, and defines the accounts by them. */
export class Resolver {
  readonly authenticator: Authenticator;

  readonly #options: ResolverOptions;
  readonly #directory: string | undefined;
  /** What the directory holds, trusted or not. */
  readonly #stored = new Map<string, PushedJwt>();
  readonly #accounts = new Map<string, Held>();
  #trust: ReadTrust;
  #timer: Timer | undefined;
  #pushes: Promise<unknown> = Promise.resolve();
  #waitingPushes = 0;

  constructor(trust: Trust, options: ResolverOptions) {
    this.#options = options;
    this.#directory = trust.directory;
    this.#trust = readTrust(trust, options.clock.nowMs());
    this.authenticator = new TrustedUsers((key) => this.#accounts.get(key), options.clock);
  }

  get systemAccount(): string | undefined {
    return this.#trust.systemAccount;
  }

  async start(): Promise<void> {
    try {
      const found = this.#directory === undefined ? [] : await readJwts(this.#directory);
      for (const pushed of found) this.#stored.set(pushed.account, pushed);
    } catch (error) {
      throw new StartupError(`Cannot read the resolver's directory (${(error as Error).message}).`);
    }
    this.#rebuild();
  }

  /** Throws for a wrong config, and otherwise returns the function that puts it in force. */
  prepareReload(trust: Trust): () => void {
    const read = readTrust(trust, this.#options.clock.nowMs());
    if (read.systemAccount !== this.systemAccount) throw new Error("Changing the system account needs a restart.");
    return () => {
      this.#trust = read;
      this.#rebuild();
    };
  }

  find(account: string): string | undefined {
    return this.#accounts.get(account)?.jwt;
  }

  all(): PushedJwt[] {
    return Array.from(this.#accounts, ([account, { jwt, pushedMs }]) => ({ account, jwt, pushedMs }));
  }

  /** Resolves with the account's key once the JWT is on disk and in force. `key` is the account that it must be for. */
  async push(jwt: string, key: string | undefined, pushedMs: number): Promise<string> {
    if (this.#waitingPushes >= MAX_WAITING_PUSHES) throw new ClaimError("came behind too many others");
    this.#waitingPushes++;
    const stored = this.#pushes.then(() => this.#store(jwt, key, pushedMs)).finally(() => this.#waitingPushes--);
    this.#pushes = stored.catch(() => {});
    return stored;
  }

  async close(): Promise<void> {
    await this.#pushes;
    this.#timer?.cancel();
  }

  async #store(jwt: string, key: string | undefined, pushedMs: number): Promise<string> {
    if (this.#directory === undefined) throw new ClaimError("cannot be kept by a memory resolver");
    const offered = { ...usableAccount(jwt, this.#trust.operators, key), pushedMs };
    const account = offered.claims.sub;
    const held = this.#accounts.get(account);
    if (held?.jwt === jwt && this.#stored.get(account)?.jwt === jwt) return account;
    if (held && isOlder(offered, held)) throw new ClaimError("is older than the one in force");
    await writeJwt(this.#directory, { account, jwt, pushedMs });
    this.#stored.set(account, { account, jwt, pushedMs });
    // A reload may have changed the operators meanwhile.
    this.#offer({ ...usableAccount(jwt, this.#trust.operators), pushedMs });
    this.#define();
    this.#options.logger.info({ account }, "Took an account's new JWT");
    this.#options.changed(account);
    return account;
  }

  #rebuild(): void {
    this.#accounts.clear();
    for (const account of this.#trust.preloaded) this.#offer({ ...account, pushedMs: 0 });
    for (const { account, jwt, pushedMs } of this.#stored.values()) {
      try {
        this.#offer({ ...usableAccount(jwt, this.#trust.operators, account), pushedMs });
      } catch (error) {
        if (!(error instanceof ClaimError)) throw error;
        // An older JWT from the config would undo the stored one's revocations.
        if (account !== this.systemAccount) this.#accounts.delete(account);
        this.#options.logger.warn({ account }, `An account's stored JWT ${error.message}; push a new one`);
      }
    }
    this.#define();
  }

  #offer(offered: Held): void {
    const account = offered.claims.sub;
    const held = this.#accounts.get(account);
    if (held && isOlder(offered, held)) return;
    this.#accounts.set(account, offered);
    const claims = unservedWishes(offered);
    if (claims.length > 0) this.#options.logger.warn({ account, claims }, "Some claims of an account have no effect");
  }

  #define(): void {
    const { clock, registry } = this.#options;
    const nowMs = clock.nowMs();
    const accounts = [...this.#accounts.values()];
    const definitions = accounts.map((account) => definitionOf(account, this.#accounts, nowMs));
    registry.define("resolver", definitions, this.systemAccount);
    const nextMs = accounts
      .flatMap(turningPointsMs)
      .reduce((next, at) => (at > nowMs ? Math.min(next, at) : next), Infinity);
    this.#timer?.cancel();
    if (nextMs < Infinity) this.#timer = clock.after(waitTowardsMs(clock, nextMs), () => this.#define());
  }
}

function isOlder(one: Held, other: Held): boolean {
  return (one.claims.iat - other.claims.iat || one.pushedMs - other.pushedMs) < 0;
}
