import { readManifests } from "../../crds/manifests.ts";
import { applyDesired, type Target } from "../apply/apply-desired.ts";
import { capReplicas, nameOf, type Desired } from "../apply/desired.ts";
import { planSteps, type Step } from "../apply/plan.ts";
import type { Client } from "../client/client.ts";
import { explainFailure } from "../client/failures.ts";
import { JetStreamAssets } from "../client/jetstream-assets.ts";
import { BrokerError } from "../model/errors.ts";
import { AccountAdmin } from "./account-admin.ts";
import type { AdminFlags } from "./admin-options.ts";
import { withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { ownKeyIn } from "./configure.ts";
import { confirm, type ForceFlag } from "./confirm.ts";
import { describeOutcome, describeStep, isWorthShowing, reportOf } from "./step-report.ts";
import { outliveReader, printJson, printLine, printLines, remark, type JsonFlag } from "./terminal.ts";

export type PlanFlags = ConnectionFlags & AdminFlags & JsonFlag & { manifest: string[] };
export type ApplyFlags = PlanFlags & ForceFlag;

/** `conclude` is called before anything is printed, since a reader that has had enough ends the process. */
export function diff(flags: PlanFlags, conclude: (differs: boolean) => void): Promise<void> {
  return withPlan(flags, async (steps) => {
    for (const { desired } of steps.filter((step) => step.unverified))
      remark(`${desired.origin}: the secrets of the ${nameOf(desired)} cannot be compared; apply writes them again.`);
    const differing = steps.filter((step) => step.change !== "none" || step.refusal);
    conclude(differing.length > 0);
    if (flags.json) await printJson(steps.filter(isWorthShowing).map(reportOf));
    else await printLines(differing.flatMap(describeStep));
    insistOnNoRefusal(steps, "Apply would refuse these manifests.");
  });
}

export function apply(flags: ApplyFlags): Promise<void> {
  outliveReader();
  return withPlan(flags, async (steps, target) => {
    insistOnNoRefusal(steps, "Nothing was changed.");
    const lossy = steps.filter(({ losses }) => losses.length > 0);
    if (lossy.length > 0) {
      lossy.flatMap(describeStep).forEach(remark);
      await confirm("This cannot be undone.", flags);
    }
    const done: Step[] = [];
    try {
      for (const step of steps.filter(isWorthShowing)) {
        if (step.change !== "none" || step.unverified) await take(target, step.desired);
        done.push(step);
        if (!flags.json) await printLine(describeOutcome(step));
      }
    } finally {
      if (flags.json) await printJson(done.map(reportOf));
    }
  });
}

async function take(target: Target, desired: Desired): Promise<void> {
  try {
    await applyDesired(target, desired);
  } catch (error) {
    const cause =
      error instanceof BrokerError
        ? `${error.message}.`
        : error instanceof CommandError
          ? error.message
          : explainFailure(error);
    if (cause === undefined) throw error;
    const rest = "Those before it are applied, and those after it are not. Applying again is safe.";
    throw new CommandError(`${desired.origin}: ${nameOf(desired)}: ${cause}\n${rest}`);
  }
}

/** The files are read first, so that their mistakes show without a broker. */
async function withPlan(flags: PlanFlags, use: (steps: Step[], target: Target) => Promise<void>): Promise<void> {
  const read = await readManifests(flags.manifest);
  read.notices.forEach(remark);
  // An empty file is what a failed export or template leaves, and must not pass for being up to date.
  if (read.desired.length === 0) throw new CommandError("The manifests hold nothing that a broker can apply.");
  await withClient(flags, async (client) => {
    const { desired, notices } = capReplicas(read.desired, client.server.clustered ? Infinity : 1);
    notices.forEach(remark);
    const target = targetThrough(client, flags);
    const steps = await planSteps(target, desired, Date.now());
    if (!client.server.isMillrace) steps.forEach(refuseOwnFeatures);
    await use(steps, target);
  });
}

function targetThrough(client: Client, flags: AdminFlags): Target {
  let admin: Promise<AccountAdmin> | undefined;
  const open = (): Promise<AccountAdmin> =>
    AccountAdmin.open(client, flags).catch((error: unknown) => {
      if (!(error instanceof CommandError)) throw error;
      throw new CommandError(`The manifests have queues or exchanges. ${error.message}`);
    });
  return { jetStream: new JetStreamAssets(client), amqp: () => (admin ??= open()) };
}

/** nats-server would keep such keys without acting on them, and show a remote's password to every client. */
function refuseOwnFeatures(step: Step): void {
  const { draft } = step.desired;
  const key = "metadata" in draft && ownKeyIn(draft.metadata);
  if (key) step.refusal ??= `it needs ${key}, which nats-server does not have`;
}

function insistOnNoRefusal(steps: readonly Step[], consequence: string): void {
  const lines = steps.flatMap(({ desired, refusal }) =>
    refusal ? [`${desired.origin}: ${nameOf(desired)}: ${refusal}.`] : [],
  );
  if (lines.length > 0) throw new CommandError([...lines, consequence].join("\n"));
}
