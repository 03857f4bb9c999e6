import type { ConsumerConfig } from "../model/consumer-config.ts";
import type { Notice } from "../model/outputs.ts";
import type { PullRequest } from "../model/requests.ts";

/** Why a consumer with this config takes no such pull. */
export function refusalOfPull(config: ConsumerConfig, request: PullRequest): Notice | undefined {
  const { maxPullBatch, maxPullExpiresNs, maxPullBytes, priorityPolicy } = config;
  const bad = (why: string): Notice => ({ kind: "badRequest", why });
  if (maxPullBatch > 0 && request.batch > maxPullBatch) return { kind: "batchTooLarge", limit: maxPullBatch };
  if (maxPullExpiresNs > 0 && request.expiresNs > maxPullExpiresNs)
    return { kind: "expiryTooLong", limitNs: maxPullExpiresNs };
  if (maxPullBytes > 0 && request.maxBytes > maxPullBytes) return { kind: "bytesTooLarge", limit: maxPullBytes };
  if ((request.minPending !== 0 || request.minAckPending !== 0) && priorityPolicy !== "overflow") {
    return bad("Not a Overflow Priority consumer");
  }
  if (request.pinId !== "" && priorityPolicy !== "pinnedClient") return bad("Not a Pinned Client Priority consumer");
  if (request.priority < 0 || request.priority > 9) return bad("Priority must be between 0 and 9");
  if (priorityPolicy === "none") return undefined;
  if (request.group === "") return bad("Priority Group missing");
  return config.priorityGroups.includes(request.group) ? undefined : bad("Invalid Priority Group");
}

/** Whether the backlog is as large as an overflow pull asks for. `pending` includes the message at hand. */
export function meetsThreshold(
  { minPending, minAckPending }: PullRequest,
  pending: number,
  ackPending: number,
): boolean {
  if (minPending <= 0 && minAckPending <= 0) return true;
  return (minPending > 0 && pending >= minPending) || (minAckPending > 0 && ackPending >= minAckPending);
}
