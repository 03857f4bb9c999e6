import { ADMIN_PATHS } from "../../broker/model/admin-contract.ts";
import { BACKUP_PATHS, RESTORE_MARKER, type CatalogList } from "../../broker/model/backup-contract.ts";
import { unless } from "../../broker/model/errors.ts";
import type { RestoredFrom, RestoreSpec } from "../../crds/backup.ts";
import type { BrokerClusterStatus } from "../../crds/broker-cluster.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { buildRestoreJob, type JobSettings } from "../objects/backup-jobs.ts";
import { hasItsData, judgeRoom, planRestore } from "../plan/backup-restore.ts";
import { endOf } from "../plan/backup-runs.ts";
import { reconciling, type Verdict } from "../plan/verdict.ts";
import type { BrokerCluster } from "../resources.ts";
import { attemptOf, deleteJob, type Job } from "./backup-jobs.ts";
import type { Context } from "./context.ts";

export interface PendingRestore {
  from: RestoreSpec;
  jobs: readonly Job[];
  settings: JobSettings & { maxBrokers: number };
}

/** One step of a restore, on brokers that are ready. The cluster is not ready before the step after the last. */
export async function advanceRestore(
  context: Context,
  cluster: BrokerCluster,
  status: BrokerClusterStatus,
  { from, jobs, settings }: PendingRestore,
): Promise<Verdict> {
  const wanted = buildRestoreJob(cluster, from, settings);
  const { name, namespace } = wanted.metadata;
  for (const other of jobs) if (other.metadata.name !== name) await deleteJob(context, other);
  const job = jobs.find(({ metadata }) => metadata.name === name);
  if (!job) {
    // The Job would find the same, but only if its claim or its Secret is still there.
    const admin = await context.brokers.insistOnConnection(cluster);
    const { streams } = await admin.call<CatalogList>("GET", BACKUP_PATHS.catalog);
    if (hasItsData(streams)) return conclude(context, cluster, status, { skipped: true });
    const lack = judgeRoom(status.restoreBrokers ?? 0, status.brokers ?? 0, settings.maxBrokers);
    if (lack) return lack;
    await context.api.create(BUILT_IN.Job, namespace, wanted);
    return reconciling("Restoring", `Job ${name} is at work.`);
  }

  const attempt = await attemptOf(context, job);
  const step = planRestore({ job: name, end: endOf(job), attempt, restoreBrokers: status.restoreBrokers });
  switch (step.kind) {
    case "wait":
      return step.verdict;
    case "grow":
      status.restoreBrokers = step.brokers;
      return reconciling("Restoring", `The backup's streams need ${step.brokers} brokers.`);
    case "repeat":
      await deleteJob(context, job);
      return reconciling("Restoring", `Job ${name} left no report, and runs again.`);
    case "done":
      return conclude(context, cluster, status, step.restoredFrom);
  }
}

/** Once the outcome is on record, or `restoreFrom` is gone. Until then the marker lets the Job be run again. */
export async function clearRestore(context: Context, cluster: BrokerCluster, jobs: readonly Job[]): Promise<void> {
  if (jobs.length > 0 && cluster.status?.restoredFrom?.name) {
    const admin = await context.brokers.insistOnConnection(cluster);
    await unless("streamNotFound", admin.call("DELETE", ADMIN_PATHS.stream, RESTORE_MARKER));
  }
  for (const job of jobs) await deleteJob(context, job);
}

function conclude(
  { events }: Context,
  cluster: BrokerCluster,
  status: BrokerClusterStatus,
  outcome: RestoredFrom,
): Verdict {
  const message = outcome.skipped
    ? "The cluster has streams already, so nothing was restored."
    : `Restored backup ${outcome.name}.`;
  status.restoredFrom = outcome;
  events.record(
    cluster,
    outcome.skipped ? "Warning" : "Normal",
    outcome.skipped ? "RestoreSkipped" : "Restored",
    message,
  );
  return reconciling("Restoring", message);
}
