import { ACCOUNT } from "../../crds/account.ts";
import { SUSPEND_ANNOTATION } from "../../crds/kind.ts";
import { checkResource, describeProblem } from "../../crds/resource-check.ts";
import { buildAccountConfig } from "../objects/account-config.ts";
import type { Account } from "../resources.ts";
import { loginsOf, type Login } from "./logins.ts";
import { isSuspended } from "./ownership.ts";
import { settleShares, type Shares } from "./shares.ts";
import { reconciling, stalled, type Verdict } from "./verdict.ts";

export const PASSWORD_LENGTH = 48;
/** Each is a Secret that is read at every resync. */
const MAX_LOGINS = 1000;
/** The brokers' config is one Secret, which holds 1 MiB. */
const MAX_CONFIG_BYTES = 700_000;
const MAX_FLAWS_TOLD = 5;
/** Of the clusters' own Secrets, which a namespace would take for credentials that it had brought itself. */
const RESERVED_PREFIX = "millrace-";

/** What the brokers get of an Account. */
export interface Tenant {
  account: Account;
  /** Undefined when the whole Account is left out. */
  shares: Shares | undefined;
  logins: Login[];
  flaws: Verdict[];
}

export interface Bounds {
  /** Those that the operator serves. Empty for all. */
  namespaces: readonly string[];
  /** The user of the default account. */
  takenUser: string;
}

/** Leaves out whatever the brokers or Kubernetes would refuse. Older Accounts go first, so a new one displaces none. */
export function planTenants(accounts: readonly Account[], bounds: Bounds): Tenant[] {
  const rank = ({ metadata }: Account): string => `${metadata.creationTimestamp} ${metadata.name}`;
  const room = { logins: MAX_LOGINS, bytes: MAX_CONFIG_BYTES };
  const tenants = accounts
    .toSorted((left, right) => (rank(left) < rank(right) ? -1 : 1))
    .map((account) => ({ account, refusal: objectionToSpec(account) ?? takeRoom(account, room) }));
  const accepted = tenants.flatMap(({ account, refusal }) => (refusal ? [] : [account]));
  const settled = settleShares(new Map(accepted.map(({ metadata, spec }) => [metadata.name, spec])));
  return tenants.map(({ account, refusal }) =>
    refusal
      ? { account, shares: undefined, logins: [], flaws: [refusal] }
      : tenantOf(account, settled.get(account.metadata.name)!, bounds),
  );
}

function objectionToSpec(account: Account): Verdict | undefined {
  const checked = checkResource(ACCOUNT, account);
  return checked.ok ? undefined : stalled("InvalidSpec", checked.problems.map(describeProblem).join("; "));
}

function takeRoom(account: Account, room: { logins: number; bytes: number }): Verdict | undefined {
  const logins = loginsOf(account);
  if (logins.length > room.logins) {
    return stalled("TooLarge", `It is left out: a cluster takes ${MAX_LOGINS} users, each counted once per namespace.`);
  }
  const { spec } = account;
  const password = "x".repeat(PASSWORD_LENGTH);
  const shares = { exports: spec.exports ?? [], imports: spec.imports ?? [] };
  const sizeWith = (some: Login[]): number => {
    const credentials = some.map((login) => ({ ...login, password }));
    const accounts = { [account.metadata.name]: buildAccountConfig(spec, credentials, shares) };
    return Buffer.byteLength(JSON.stringify({ accounts }, undefined, 2));
  };
  // Each namespace repeats the users' permissions, so the spec alone may show that it is far too much to write out.
  const copies = logins.length / Math.max(1, spec.users?.length ?? 0);
  const bytes = JSON.stringify(spec.users ?? []).length * copies > 2 * room.bytes ? Infinity : sizeWith(logins);
  if (bytes > room.bytes) {
    return stalled("TooLarge", `It is left out: a cluster's Accounts may take ${MAX_CONFIG_BYTES} bytes of config.`);
  }
  room.logins -= logins.length;
  room.bytes -= bytes;
  return undefined;
}

function tenantOf(account: Account, shares: Shares, bounds: Bounds): Tenant {
  const judged = loginsOf(account).map((login) => ({ login, objection: objectionToLogin(login, bounds) }));
  const flaws = [...shares.flaws, ...judged.flatMap(({ objection }) => objection ?? [])];
  if (isSuspended(account)) {
    flaws.push(stalled("CannotSuspend", `An Account's spec always holds. Remove ${SUSPEND_ANNOTATION}.`));
  }
  return { account, shares, logins: judged.flatMap(({ login, objection }) => (objection ? [] : [login])), flaws };
}

function objectionToLogin({ name, secret }: Login, { namespaces, takenUser }: Bounds): Verdict | undefined {
  if (secret.name.startsWith(RESERVED_PREFIX)) {
    return stalled("NameTaken", `No Secret ${secret.name} is written: ${RESERVED_PREFIX} begins the clusters' own.`);
  }
  if (name === takenUser) return stalled("NameTaken", `The default account has a user ${name} already.`);
  if (namespaces.length === 0 || namespaces.includes(secret.namespace)) return undefined;
  return stalled("NamespaceNotServed", `The operator does not serve the namespace ${secret.namespace}.`);
}

export function judgeTenant({ shares, flaws }: Tenant, loaded: boolean): Verdict {
  if (flaws.length === 0) {
    return loaded
      ? { state: "ready", reason: "Serving", message: "The brokers have it." }
      : reconciling("WaitingForBrokers", "Not every broker has loaded it yet.");
  }
  const messages = [...new Set(flaws.map(({ message }) => message))];
  const untold = messages.length - MAX_FLAWS_TOLD;
  const sentences = [
    ...messages.slice(0, MAX_FLAWS_TOLD),
    ...(untold > 0 ? [`There are ${untold} more.`] : []),
    ...(shares && loaded ? ["The brokers have the rest."] : []),
  ];
  return { ...(flaws.find(({ state }) => state === "stalled") ?? flaws[0]), message: sentences.join(" ") };
}
