import type { BrokerClusterStatus } from "../../crds/broker-cluster.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { buildSchedule, scheduleOf, type JobSettings } from "../objects/backup-jobs.ts";
import { awaitsRestore } from "../plan/backup-restore.ts";
import { endOf, isNews, judgeBackup } from "../plan/backup-runs.ts";
import type { Verdict } from "../plan/verdict.ts";
import { isOwnedBy, type BrokerCluster, type Live } from "../resources.ts";
import { attemptOf, deleteJob, listJobs, type Job } from "./backup-jobs.ts";
import { advanceRestore, clearRestore } from "./backup-restore.ts";
import type { Context } from "./context.ts";
import { verdictOn } from "./failures.ts";
import { findChild } from "./find-child.ts";

/** Fills in its part of `status`. A verdict stands in for the cluster's own, but never hides the brokers' trouble. */
export async function keepBackups(
  context: Context,
  cluster: BrokerCluster,
  status: BrokerClusterStatus,
  settings: JobSettings & { maxBrokers: number },
  brokersReady: boolean,
): Promise<Verdict | undefined> {
  const from = awaitsRestore(cluster) ? cluster.spec.restoreFrom : undefined;
  try {
    const jobs = await listJobs(context, cluster);
    await recordBackups(context, cluster, status, jobs.backup);
    if (from) {
      await removeSchedule(context, cluster);
      if (!brokersReady) return undefined;
      return await advanceRestore(context, cluster, status, { from, jobs: jobs.restore, settings });
    }
    status.restoreBrokers = undefined;
    await clearRestore(context, cluster, jobs.restore);
    await keepSchedule(context, cluster, settings);
    return undefined;
  } catch (error) {
    const verdict = verdictOn(error);
    return brokersReady ? verdict : undefined;
  }
}

async function keepSchedule(context: Context, cluster: BrokerCluster, settings: JobSettings): Promise<void> {
  const { backup } = cluster.spec;
  if (!backup) return removeSchedule(context, cluster);
  if (!cluster.status?.clusterId) return;
  const wanted = buildSchedule(cluster, backup, settings);
  await context.children.keep(wanted, await findChild(context, cluster, wanted));
}

async function removeSchedule({ api }: Context, cluster: BrokerCluster): Promise<void> {
  const schedule = await api.find<Live>(BUILT_IN.CronJob, scheduleOf(cluster).metadata);
  if (!schedule || !isOwnedBy(schedule, cluster)) return;
  const { metadata } = schedule;
  await api.delete(BUILT_IN.CronJob, metadata, { uid: metadata.uid, propagationPolicy: "Background" });
}

async function recordBackups(
  context: Context,
  cluster: BrokerCluster,
  status: BrokerClusterStatus,
  jobs: readonly Job[],
): Promise<void> {
  for (const job of jobs) {
    if (!isNews(job, status.backup ?? {}, Date.now())) continue;
    const news = judgeBackup(job, await attemptOf(context, job), new Date());
    const { lastSuccess, lastFailure } = news;
    if (lastSuccess ?? lastFailure) status.backup = { ...status.backup, ...news };
    const { name } = job.metadata;
    if (lastSuccess)
      context.events.record(cluster, "Normal", "BackedUp", `Job ${name} made ${lastSuccess.name ?? "a backup"}.`);
    if (lastFailure) context.events.record(cluster, "Warning", "BackupFailed", `Job ${name}: ${lastFailure.message}`);
    if (lastFailure && !endOf(job)) await deleteJob(context, job);
  }
}
