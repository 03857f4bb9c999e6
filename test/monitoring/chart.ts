import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { Child } from "../support/processes.ts";
import { REPOSITORY } from "../support/program.ts";

export interface Rule {
  alert: string;
  expr: string;
  annotations: { summary: string; runbook_url: string };
}

export const RULE_FILES = ["broker", "operator"].map((name) => join(REPOSITORY, `helm/monitoring/${name}-rules.yaml`));
export const RULES: Rule[] = RULE_FILES.flatMap((file) => rulesIn(parse(readFileSync(file, "utf8"))));
export const DASHBOARD = JSON.parse(readFileSync(join(REPOSITORY, "helm/monitoring/grafana.json"), "utf8"));

export const ALL_ON = ["podMonitor", "alerts", "grafana"].map((part) => `--set=monitoring.${part}.enabled=true`);
export const WITH_CRDS = ["PodMonitor", "PrometheusRule"].map(
  (kind) => `--api-versions=monitoring.coreos.com/v1/${kind}`,
);

export function rulesIn({ groups }: { groups: { rules: Rule[] }[] }): Rule[] {
  return groups.flatMap(({ rules }) => rules);
}

/** The objects of a release `mq` in the namespace `system`. */
export async function render(...flags: string[]): Promise<any[]> {
  const release = ["mq", join(REPOSITORY, "helm"), "--namespace=system", "--set=installCRDs=false"];
  const { code, stdout, stderr } = await new Child(["helm", "template", ...release, ...flags]).ended;
  if (code !== 0) throw new Error(stderr);
  return parseAllDocuments(stdout).map((document) => document.toJS());
}

/** What the chart passes to the operator as `--cluster-defaults`. */
export function clusterDefaultsIn(objects: any[]): any {
  const [{ args }] = objects.find(({ kind }) => kind === "Deployment").spec.template.spec.containers;
  return JSON.parse(args[args.indexOf("--cluster-defaults") + 1]);
}
