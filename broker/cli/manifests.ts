import { setTimeout as delay } from "node:timers/promises";
import type { Logger } from "pino";
import { capReplicas, type Desired, type DesiredSet } from "../apply/desired.ts";
import type { Config } from "../config/config.ts";
import { BrokerError, StartupError } from "../model/errors.ts";
import type { StreamManager } from "../model/stream-manager.ts";

const RETRY_MS = 250;

/** What `-f` asks of a broker with this config. */
export async function loadManifests(paths: readonly string[], config: Config): Promise<DesiredSet> {
  if (paths.length === 0) return { desired: [], notices: [] };
  if (!config.streams) throw new StartupError("-f needs JetStream, which is off; add -js.");
  const { readManifests } = await import("../../crds/manifests.ts");
  const read = await readManifests(paths);
  if (!config.amqp && read.desired.some(({ kind }) => kind === "queue" || kind === "exchange"))
    read.notices.push("The manifests have queues or exchanges, and the broker has no AMQP port; add --amqp_port 5672.");
  if (config.cluster) return read;
  const capped = capReplicas(read.desired, 1);
  return { desired: capped.desired, notices: [...read.notices, ...capped.notices] };
}

/** Waits for as long as the cluster lacks a quorum or enough brokers, or until `stopping`. */
export async function applyManifests(
  manager: StreamManager,
  desired: readonly Desired[],
  logger: Logger,
  stopping: AbortSignal,
): Promise<void> {
  const { applyDesired, targetOf } = await import("../apply/apply-desired.ts");
  const { isTransient } = await import("../apply/apply.ts");
  for (const item of desired) {
    const reasons = new Set<string>();
    while (!stopping.aborted) {
      try {
        logger.info((await applyDesired(targetOf(manager), item)).summary);
        break;
      } catch (error) {
        if (stopping.aborted) return;
        if (!(error instanceof BrokerError)) throw error;
        if (!isTransient(error)) throw new StartupError(`${item.origin}: ${error.message}`);
        if (!reasons.has(error.message)) logger.info(`Waiting to apply ${item.origin}: ${error.message}`);
        reasons.add(error.message);
        await delay(RETRY_MS);
      }
    }
  }
}
