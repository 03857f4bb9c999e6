import type { V1Secret } from "@kubernetes/client-node";
import { createHash } from "node:crypto";
import { ACCOUNT, type AccountStatus } from "../../crds/account.ts";
import { secretValue } from "../brokers/directory.ts";
import { CONFLICT, isKubeError, KubeError, NOT_FOUND } from "../kube/api.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { reportStatus } from "../kube/resource-writes.ts";
import type { Progress } from "../kube/work-queue.ts";
import { buildAccountConfig, type Credential } from "../objects/account-config.ts";
import { secretName } from "../objects/secrets.ts";
import { markOf, type Access } from "../objects/user-secret.ts";
import { isSuspended } from "../plan/ownership.ts";
import { judgeTenant, planTenants, type Tenant } from "../plan/tenants.ts";
import { readyCondition, reconciling } from "../plan/verdict.ts";
import type { Account, BrokerCluster, Live } from "../resources.ts";
import type { Context } from "./context.ts";
import { openPasswordBook } from "./password-book.ts";
import type { Issued } from "./user-secrets.ts";

export interface Tenancy {
  /** The `accounts` block of the brokers' config. It holds passwords. */
  accounts: Record<string, object> | undefined;
  tenants: (Tenant & { secrets: string[] })[];
}

export function accountsOn({ accounts }: Pick<Context, "accounts">, namespace: string, cluster: string): Account[] {
  return accounts
    .list(namespace)
    .filter(({ metadata, spec }) => spec.cluster === cluster && !metadata.deletionTimestamp);
}

/** Brings the Secrets of a cluster's users in line, and says what its brokers are to have. */
export async function gatherAccounts(context: Context, cluster: BrokerCluster, access: Access): Promise<Tenancy> {
  const accounts = accountsOn(context, cluster.metadata.namespace, cluster.metadata.name);
  const book = await openPasswordBook(context.api, cluster);
  const takenUser = accounts.length === 0 ? "" : await defaultUserOf(context, cluster);
  const entries = new Map<string, Issued>();
  const blocks: [string, object][] = [];
  const tenants: Tenancy["tenants"] = [];
  for (const tenant of planTenants(accounts, { namespaces: context.settings.namespaces, takenUser })) {
    const { account, shares } = tenant;
    const flaws = [...tenant.flaws];
    const credentials: Credential[] = [];
    for (const login of tenant.logins) {
      const { issued, flaw } = await context.userSecrets.deliver(account, login, access, book.entries.get(login.name));
      if (flaw) flaws.push(flaw);
      if (!issued) continue;
      entries.set(login.name, issued);
      credentials.push({ ...login, password: issued.password });
    }
    if (shares) blocks.push([account.metadata.name, buildAccountConfig(account.spec, credentials, shares)]);
    tenants.push({ ...tenant, flaws, secrets: credentials.map(({ secret }) => `${secret.namespace}/${secret.name}`) });
  }
  for (const [name, issued] of book.entries) {
    // It stays on record so that it is tried again, but never with the password that was taken away.
    if (!entries.has(name) && !(await withdraw(context, issued))) entries.set(name, { ...issued, uid: "" });
  }
  await book.save(entries);
  return { accounts: blocks.length === 0 ? undefined : Object.fromEntries(blocks), tenants };
}

/** `loaded` says whether every running broker has the config that holds `tenancy.accounts`. */
export async function reportAccounts(context: Context, { accounts, tenants }: Tenancy, loaded: boolean): Promise<void> {
  for (const tenant of tenants) {
    const { account, shares, secrets } = tenant;
    const revision = shares && digestOf(accounts?.[account.metadata.name]);
    // A config that is on its way for another reason takes nothing from an Account that the brokers have.
    const inEffect = loaded || (revision !== undefined && revision === account.status?.revision);
    const status: AccountStatus = {
      appliedGeneration: shares && (inEffect ? account.metadata.generation : account.status?.appliedGeneration),
      revision: inEffect ? revision : undefined,
      secrets,
    };
    await reportStatus(context.api, ACCOUNT, account, judgeTenant(tenant, inEffect), status).catch((error: unknown) => {
      // The change that came between wakes the cluster again.
      if (!isKubeError(error, CONFLICT) && !isKubeError(error, NOT_FOUND)) throw error;
    });
  }
}

/** The passwords in it are random, and far too long to be guessed from this. */
function digestOf(config: object | undefined): string {
  return createHash("sha256").update(JSON.stringify(config)).digest("hex").slice(0, 12);
}

/** One step for an Account, for what its cluster's steps cannot say or do. */
export async function reconcileAccount(context: Context, account: Account): Promise<Progress> {
  const { metadata, spec, status } = account;
  const cluster = context.clusters.get(metadata.namespace, spec.cluster);
  if (!cluster || cluster.metadata.deletionTimestamp) {
    await withdrawAll(context, account);
    const verdict = reconciling("WaitingForCluster", `This namespace has no BrokerCluster ${spec.cluster}.`);
    await reportStatus(context.api, ACCOUNT, account, verdict, {});
    return "settled";
  }
  const condition = readyCondition(cluster.status);
  const stuck = isSuspended(cluster) || cluster.status?.conditions?.some(({ type }) => type === "Stalled");
  if (stuck && condition && status?.observedGeneration !== metadata.generation) {
    const verdict = reconciling("WaitingForBrokers", `BrokerCluster ${spec.cluster}: ${condition.message}`);
    await reportStatus(context.api, ACCOUNT, account, verdict, status);
  }
  return "settled";
}

/** For an Account whose cluster, and with it the record of its Secrets, is gone. */
export async function withdrawAll(context: Context, account: Account): Promise<void> {
  for (const secret of account.status?.secrets ?? []) {
    const [namespace, name] = secret.split("/");
    await withdraw(context, { namespace, name, mark: markOf(account) });
  }
}

/** Whether there is nothing left to do. A Secret that cannot be deleted must not keep its user on the brokers. */
async function withdraw(
  { userSecrets, settings, logger }: Context,
  { namespace, name, mark }: Pick<Issued, "namespace" | "name" | "mark">,
): Promise<boolean> {
  if (settings.namespaces.length > 0 && !settings.namespaces.includes(namespace)) return true;
  try {
    await userSecrets.withdraw({ namespace, name }, mark);
    return true;
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    logger.warn({ status: error.status }, `The Secret ${namespace}/${name} could not be deleted`);
    return false;
  }
}

async function defaultUserOf({ api }: Context, cluster: BrokerCluster): Promise<string> {
  const named = { namespace: cluster.metadata.namespace, name: secretName(cluster, "client") };
  return secretValue(await api.find<Live<V1Secret>>(BUILT_IN.Secret, named), "NATS_USER");
}
