import type { V1StatefulSet } from "@kubernetes/client-node";
import { BrokerError } from "../../broker/model/errors.ts";
import { BROKER_CLUSTER, type BrokerClusterStatus } from "../../crds/broker-cluster.ts";
import { API_VERSION, DEFAULT_CLUSTER } from "../../crds/kind.ts";
import { KubeError } from "../kube/api.ts";
import { BUILT_IN, typeOf } from "../kube/object-types.ts";
import { hasFinalizer, reportStatus, setFinalizer } from "../kube/resource-writes.ts";
import type { Progress } from "../kube/work-queue.ts";
import { clientsCaOf } from "../objects/broker-config.ts";
import { childOf, CLUSTER_LABEL } from "../objects/child.ts";
import { amqpOrigin, baseName, clientUrl } from "../objects/names.ts";
import { secretName } from "../objects/secrets.ts";
import { gravest, planCluster, type Intent } from "../plan/cluster.ts";
import { isRotating, type Keyring } from "../plan/keyring.ts";
import { isSuspended, SUSPENDED } from "../plan/ownership.ts";
import { isLoaded, RELOADING } from "../plan/reload.ts";
import { outdatedPods, ROLLING } from "../plan/roll.ts";
import { resolveSettings } from "../plan/settings.ts";
import { SHRINKING } from "../plan/shrinking.ts";
import { allReady, type Survey } from "../plan/survey.ts";
import type { Verdict } from "../plan/verdict.ts";
import type { BrokerCluster } from "../resources.ts";
import { gatherAccounts, reportAccounts } from "./accounts.ts";
import { keepBackups } from "./backups.ts";
import { keepObjects } from "./cluster-objects.ts";
import { carryOut } from "./cluster-steps.ts";
import { revisionsOf, surveyCluster } from "./cluster-survey.ts";
import type { Context } from "./context.ts";
import { keepCredentials, renewCredentials, ROTATING } from "./credentials.ts";
import { insistOnKnownSpec, verdictOn } from "./failures.ts";
import { findChild } from "./find-child.ts";
import { listUnmanaged } from "./unmanaged.ts";

/** What the brokers do sends no event from Kubernetes, so these are asked after: often, and ever less often. */
const UNDER_WAY = [ROLLING, SHRINKING, RELOADING, ROTATING, "Recovering"];
const PASSING = ["Degraded", "Rebalancing", "ReloadFailed", "MajorityLost", "PodStuck", "VolumeDeleted"];

/** One step for the BrokerCluster of this name, which need not exist. */
export async function reconcileCluster(context: Context, namespace: string, name: string): Promise<Progress> {
  const cached = context.clusters.get(namespace, name);
  if (!cached) return createIfImplied(context, namespace, name);
  if (cached.metadata.deletionTimestamp) return finalize(context, cached);

  const cluster = await setFinalizer(context.api, BROKER_CLUSTER, cached, cached.spec.deletionPolicy === "Delete");
  // What a failed step has not found out anew stands as it was. Above all, the id is never lost.
  const status: BrokerClusterStatus = { ...cluster.status };
  const verdict = await converge(context, cluster, status).catch(verdictOn);
  await reportStatus(context.api, BROKER_CLUSTER, cluster, verdict, status);
  if (UNDER_WAY.includes(verdict.reason)) return "busy";
  return verdict.state === "reconciling" || PASSING.includes(verdict.reason) ? "retry" : "settled";
}

async function createIfImplied(context: Context, namespace: string, name: string): Promise<Progress> {
  const implied = context.settings.createDefaultCluster && name === DEFAULT_CLUSTER;
  if (!implied || context.claims.replicaCounts(namespace, name).length === 0) return "gone";
  // Without a field that has a manager, the next apply would find all fields owned by "before-first-apply".
  const labels = { "app.kubernetes.io/created-by": "millrace-operator" };
  const cluster = { apiVersion: API_VERSION, kind: BROKER_CLUSTER.kind, metadata: { name, labels } };
  try {
    // A create would make the operator the owner of the defaults, against a user's later apply.
    await context.api.apply(typeOf(BROKER_CLUSTER), { namespace, name }, cluster);
  } catch (error) {
    // A namespace that is being deleted may lose its cluster before its streams.
    if (error instanceof KubeError && error.causes.includes("NamespaceTerminating")) return "gone";
    throw error;
  }
  context.logger.info("Created the default cluster");
  return "settled";
}

async function finalize(context: Context, cluster: BrokerCluster): Promise<Progress> {
  if (hasFinalizer(cluster) && cluster.spec.deletionPolicy === "Delete" && !isSuspended(cluster)) {
    await context.api.deleteAll(BUILT_IN.PersistentVolumeClaim, cluster.metadata.namespace, selectorText(cluster));
    context.logger.info("Deleted the volume claims");
  }
  await setFinalizer(context.api, BROKER_CLUSTER, cluster, false);
  return "gone";
}

/** Observes, keeps the cluster's objects, and takes the next safe steps. Fills in `status` as it learns. */
async function converge(context: Context, cluster: BrokerCluster, status: BrokerClusterStatus): Promise<Verdict> {
  if (isSuspended(cluster)) return SUSPENDED;
  insistOnKnownSpec(BROKER_CLUSTER, cluster);
  const live = await findChild<V1StatefulSet>(context, cluster, childOf(cluster, "StatefulSet", baseName(cluster)));
  const asked = resolveSettings(cluster.spec, context.settings.clusterDefaults);
  const credentials = await keepCredentials(context, cluster, asked);
  const access = {
    url: clientUrl(cluster, asked),
    amqpOrigin: amqpOrigin(cluster, asked),
    ca: clientsCaOf(credentials, asked),
  };
  const tenancy = await gatherAccounts(context, cluster, access);
  const before = await surveyCluster(context, cluster, live);
  const { intent, statefulSet } = await keepObjects(context, cluster, {
    statefulSet: live,
    settings: asked,
    credentials,
    accounts: tenancy.accounts,
    survey: before,
  });
  // No pod restarts until Kubernetes has seen the spec that it would come back with.
  const survey = { ...before, replicas: intent.size.brokers, revisions: revisionsOf(statefulSet) };
  Object.assign(status, detailsOf(cluster, survey, intent), keyDetailsOf(credentials.keyring, status));

  const verdicts: Verdict[] = [];
  for (const plan of planCluster(survey, intent)) verdicts.push(await carryOut(context, cluster, plan));
  const loaded = isLoaded(survey, intent.configRevision);
  await reportAccounts(context, tenancy, loaded && survey.pods.some(({ ready }) => ready));
  const renewal = await renewCredentials(context, cluster, asked, credentials, loaded);
  const verdict = gravest(renewal ? [...verdicts, renewal] : verdicts);
  const ready = verdict.state === "ready";
  if (ready) status.unmanaged = await surveyUnmanaged(context, cluster);
  const { settings } = intent;
  return (await keepBackups(context, cluster, status, { ...settings, ...settings.pod }, ready)) ?? verdict;
}

function detailsOf(cluster: BrokerCluster, survey: Survey, { size, settings }: Intent): BrokerClusterStatus {
  const rolled = survey.revisions !== undefined && outdatedPods(survey).length === 0 && allReady(survey);
  const image = rolled ? settings.image : cluster.status?.image;
  const sizes = survey.volumes.flatMap(({ phase, requestedBytes }) => (phase === "Bound" ? [requestedBytes] : []));
  return {
    clusterId: survey.recordedId ?? survey.reportedId,
    brokers: size.brokers,
    readyBrokers: survey.pods.filter(({ ready }) => ready).length,
    volumeBytes: sizes.length > 0 ? Math.min(...sizes) : undefined,
    selector: selectorText(cluster),
    leader: survey.catalogLeader,
    image,
    nextImage: image === settings.image ? undefined : settings.image,
    url: clientUrl(cluster, settings),
    clientSecret: secretName(cluster, "client"),
  };
}

function keyDetailsOf(keyring: Keyring, before: BrokerClusterStatus): BrokerClusterStatus {
  const { authority, server } = keyring.current;
  return {
    authorityExpires: new Date(authority.expiresMs).toISOString(),
    certificateExpires: new Date(server.expiresMs).toISOString(),
    rotated: isRotating(keyring) ? before.rotated : keyring.request || undefined,
  };
}

function selectorText(cluster: BrokerCluster): string {
  return `${CLUSTER_LABEL}=${cluster.metadata.name}`;
}

async function surveyUnmanaged(context: Context, cluster: BrokerCluster): Promise<string[] | undefined> {
  const client = await context.brokers.connect(cluster);
  try {
    const unmanaged = client ? await listUnmanaged(context, cluster, client) : cluster.status?.unmanaged;
    return unmanaged?.length ? unmanaged : undefined;
  } catch (error) {
    // One stream in an election, or deleted meanwhile, says nothing about the cluster. The last list stands.
    if (error instanceof BrokerError) return cluster.status?.unmanaged;
    throw error;
  }
}
