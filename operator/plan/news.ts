import type { Change } from "../../broker/apply/apply.ts";
import type { Asset, Resource } from "../resources.ts";
import { AMQP_OFF, WAITING_FOR_EXCHANGE } from "./amqp-verdict.ts";
import { FILTER_MATCHES_NOTHING } from "./asset-verdict.ts";
import { DEAD_LETTERS_WAITING, ORIGIN_FAILING } from "./stream-report.ts";
import { readyCondition } from "./verdict.ts";

/** What an Event says. */
export interface News {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** Kubernetes cuts a creation time down to whole seconds. */
const TIMESTAMP_PRECISION_MS = 1000;

/** What a step did on the brokers. */
export interface Application {
  change: Change;
  createdMicros: number;
  /** Whether a remote's Secret has changed since the step before. */
  rotated?: boolean;
}

/** Ready, and yet not doing what it is there for. */
const TROUBLES = [FILTER_MATCHES_NOTHING, ORIGIN_FAILING, DEAD_LETTERS_WAITING, AMQP_OFF];

/** What it means that a step made this change to `subject`. */
export function newsOf(
  asset: Asset,
  subject: string,
  { change, createdMicros, rotated }: Application,
): News | undefined {
  const { generation, creationTimestamp } = asset.metadata;
  const applied = asset.status?.appliedGeneration;
  const fields = change.kind === "updated" ? change.fields.join(", ") : "";
  if (applied === undefined) {
    // One that is younger than its resource comes from an earlier step, which ended before it wrote the status.
    const older = createdMicros / 1000 < Date.parse(creationTimestamp) + TIMESTAMP_PRECISION_MS;
    if (change.kind === "created" || (change.kind === "none" && !older))
      return normal("Created", `Created ${subject}.`);
    return normal("Adopted", `Adopted ${subject} as it was${fields && `, apart from ${fields}`}.`);
  }
  if (change.kind === "none") return undefined;
  if (change.kind === "created") return repaired(`The ${subject} was gone, and has been created afresh.`);
  const wasWaiting = readyCondition(asset.status)?.reason === WAITING_FOR_EXCHANGE;
  if (applied !== generation || wasWaiting) return normal("Updated", `Updated ${subject}: ${fields}.`);
  if (rotated && fields === "metadata") return normal("Updated", `Updated ${subject} from a remote's Secret.`);
  return repaired(`The ${subject} differed from its spec, and has been put back: ${fields}.`);
}

/** The warning that a new version of a resource calls for, if its status has just taken a turn that needs a person. */
export function warningOn(before: Resource, after: Resource): News | undefined {
  const [was, is] = [readyCondition(before.status), readyCondition(after.status)];
  if (!is || (was?.reason === is.reason && was.observedGeneration === is.observedGeneration)) return undefined;
  const needsPerson = TROUBLES.includes(is.reason) || after.status?.conditions?.some(({ type }) => type === "Stalled");
  return needsPerson ? { type: "Warning", reason: is.reason, message: is.message } : undefined;
}

function normal(reason: string, message: string): News {
  return { type: "Normal", reason, message };
}

function repaired(message: string): News {
  return { type: "Warning", reason: "DriftRepaired", message };
}
