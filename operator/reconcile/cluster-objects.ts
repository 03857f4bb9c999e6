import type { V1StatefulSet } from "@kubernetes/client-node";
import { ACCEPT_LOSS_ANNOTATION } from "../../crds/broker-cluster.ts";
import { buildConfigFiles, clientsCaOf, type Credentials } from "../objects/broker-config.ts";
import { buildConfigMap } from "../objects/config-map.ts";
import { buildDisruptionBudget } from "../objects/disruption-budget.ts";
import { podNames } from "../objects/names.ts";
import { networkPoliciesFor } from "../objects/network-policies.ts";
import { buildSecret } from "../objects/secrets.ts";
import { buildClientService, buildHeadlessService } from "../objects/services.ts";
import { buildStatefulSet, imageOf, storageOf } from "../objects/stateful-set.ts";
import { NO_ROOM } from "../plan/asset-verdict.ts";
import { awaitsRestore } from "../plan/backup-restore.ts";
import { allowedEvictions, type Intent } from "../plan/cluster.ts";
import { clusterAhead } from "../plan/image-turn.ts";
import { podsForMaintenance } from "../plan/maintenance.ts";
import { isRolling } from "../plan/roll.ts";
import { fileStoreBytes, type BrokerSettings } from "../plan/settings.ts";
import { planSize, type Demand, type Size } from "../plan/size.ts";
import type { Survey } from "../plan/survey.ts";
import { readyCondition } from "../plan/verdict.ts";
import type { BrokerCluster, Live } from "../resources.ts";
import type { Claim } from "./claims.ts";
import type { Context } from "./context.ts";
import { findChild } from "./find-child.ts";

export interface Found {
  statefulSet: Live<V1StatefulSet> | undefined;
  settings: BrokerSettings;
  credentials: Credentials;
  accounts: object | undefined;
  survey: Survey;
}

/** Decides what the cluster should be, and brings the objects that it is made of in line. */
export async function keepObjects(
  context: Context,
  cluster: BrokerCluster,
  { statefulSet: live, settings: asked, credentials, accounts, survey }: Found,
): Promise<{ intent: Intent; statefulSet: Live<V1StatefulSet> }> {
  const settings = { ...asked };
  const liveImage = (live && imageOf(live)) ?? settings.image;
  const ahead =
    liveImage === settings.image ? undefined : clusterAhead(cluster, context.clusters.all(), settings.image);
  if (ahead) settings.image = liveImage;

  const size = sizeOf(context, cluster, settings, survey);
  const { brokers } = size;
  const names = podNames(cluster, brokers);
  const maintenance = podsForMaintenance(cluster);
  const maxFileStoreBytes = fileStoreBytes(settings, survey.volumes);
  const config = { settings, credentials, accounts, brokers, maxFileStoreBytes, nowMs: survey.nowMs };
  const { files, revision } = buildConfigFiles(cluster, config);
  const idle = maintenance.filter((name) => names.includes(name));
  const amqp = settings.amqp !== undefined;
  const others = [
    ...networkPoliciesFor(context, cluster, amqp),
    buildSecret(cluster, "config", files),
    buildConfigMap(cluster, idle, clientsCaOf(credentials, settings)),
    buildHeadlessService(cluster),
    buildDisruptionBudget(cluster, allowedEvictions(survey)),
    // Clients that create their own streams would get ahead of the restore.
    ...(awaitsRestore(cluster) ? [] : [buildClientService(cluster, settings.service, amqp)]),
  ];
  for (const child of others) await context.children.keep(child, await findChild(context, cluster, child));

  const claimTemplate = (live && storageOf(live)) ?? settings.storage;
  const rolling = survey.revisions ? isRolling(survey) : live?.spec?.updateStrategy?.type === "OnDelete";
  const wanted = buildStatefulSet(cluster, { settings, brokers, claimTemplate, rolling });
  const intent = {
    settings,
    size,
    names,
    configRevision: revision,
    maintenance,
    acceptedLoss: cluster.metadata.annotations?.[ACCEPT_LOSS_ANNOTATION],
    ahead: ahead && `${ahead.metadata.namespace}/${ahead.metadata.name}`,
  };
  return { intent, statefulSet: await context.children.keep<V1StatefulSet>(wanted, live) };
}

function sizeOf(context: Context, { metadata, status }: BrokerCluster, settings: BrokerSettings, survey: Survey): Size {
  const claims = context.claims.on(metadata.namespace, metadata.name);
  // A rename has two resources for one stream.
  const streams = [...new Map(claims.map((claim) => [claim.name, claim])).values()];
  const isUnplaced = ({ asset }: Claim): boolean => readyCondition(asset.status)?.reason === NO_ROOM;
  return planSize(survey, {
    minBrokers: Math.max(settings.minBrokers, Math.min(status?.restoreBrokers ?? 1, settings.maxBrokers)),
    maxBrokers: settings.maxBrokers,
    capacity: {
      file: Math.max(fileStoreBytes(settings), fileStoreBytes(settings, survey.volumes)),
      memory: settings.maxMemoryStoreBytes ?? Infinity,
    },
    asked: streams.flatMap(demandOf),
    unplaced: streams.filter(isUnplaced).flatMap(demandOf),
    recordedBrokers: status?.brokers ?? 0,
  });
}

function demandOf({ asset, replicas, reservation }: Claim): Demand[] {
  if (replicas === undefined || !reservation || asset.metadata.deletionTimestamp) return [];
  return [{ ...reservation, replicas }];
}
