import { expect, test } from "vitest";
import { buildStatefulSet } from "../../operator/objects/stateful-set.ts";
import { resolveSettings } from "../../operator/plan/settings.ts";
import { clusterOf } from "../operator/fixtures.ts";
import { ALL_ON, clusterDefaultsIn, DASHBOARD, render, RULES, rulesIn, WITH_CRDS } from "./chart.ts";

const ofKind = (objects: any[], wanted: string) => objects.filter(({ kind }) => kind === wanted);

test.each([
  ["unless it is asked for", WITH_CRDS, []],
  ["under the values of an earlier release", [...WITH_CRDS, "--set=monitoring=null"], []],
  ["that needs a CRD which the cluster lacks", ALL_ON, ["ConfigMap"]],
])("the chart ships nothing for monitoring %s", async (_, flags, kinds) => {
  const shipped = (await render(...flags)).filter(({ kind }) => /PodMonitor|PrometheusRule|ConfigMap/.test(kind));
  expect(shipped.map(({ kind }) => kind)).toEqual(kinds);
});

test("the PodMonitors select the pods of brokers and operator, at ports that those have", async () => {
  const objects = await render(...ALL_ON, ...WITH_CRDS, "--set=monitoring.podMonitor.labels.release=kps");
  const settings = resolveSettings({}, clusterDefaultsIn(objects));
  const brokers = buildStatefulSet(clusterOf(), {
    settings,
    brokers: 3,
    claimTemplate: settings.storage,
    rolling: false,
  });
  const pods = [brokers, ...ofKind(objects, "Deployment")].map(({ spec }) => spec.template);
  const monitors = ofKind(objects, "PodMonitor");
  expect(monitors.map(({ spec }) => spec.namespaceSelector)).toEqual([{ any: true }, undefined]);
  for (const [position, { metadata, spec }] of monitors.entries()) {
    expect(metadata).toMatchObject({ namespace: "system", labels: { release: "kps" } });
    expect(pods[position].metadata.labels).toMatchObject(spec.selector.matchLabels);
    expect(pods[1 - position].metadata.labels).not.toMatchObject(spec.selector.matchLabels);
    expect(pods[position].spec.containers[0].ports.map(({ name }) => name)).toContain(spec.podMetricsEndpoints[0].port);
  }
});

test("only the namespaces that the operator serves are scraped", async () => {
  const [brokers] = ofKind(await render(...ALL_ON, ...WITH_CRDS, "--set=namespaces={shop,bank}"), "PodMonitor");
  expect(brokers.spec.namespaceSelector).toEqual({ matchNames: ["shop", "bank"] });
});

test.each([
  [[], undefined],
  [ALL_ON, { openMonitoring: "metrics" }],
  [[...ALL_ON, "--set=clusterDefaults.config.logLevel=warn"], { openMonitoring: "metrics", logLevel: "warn" }],
  [[...ALL_ON, "--set=clusterDefaults.config.openMonitoring=totals"], { openMonitoring: "totals" }],
])("names are opened for the PodMonitor alone, and never against the values: %j", async (flags, config) => {
  expect(clusterDefaultsIn(await render(...flags)).config).toEqual(config);
});

test("the rules and the dashboard are those of the plain files, with the runbook's address", async () => {
  const runbook = "https://git.example.com/mq/alerts.md";
  const values = [`--set=monitoring.alerts.runbook=${runbook}`, "--set=monitoring.alerts.without={MillraceDiskFull}"];
  const objects = await render(...ALL_ON, ...WITH_CRDS, ...values);
  const expected = RULES.filter(({ alert }) => alert !== "MillraceDiskFull").map((rule) => ({
    ...rule,
    annotations: { ...rule.annotations, runbook_url: `${runbook}#${rule.alert.toLowerCase()}` },
  }));
  expect(rulesIn(ofKind(objects, "PrometheusRule")[0].spec)).toEqual(expected);
  const [{ metadata, data }] = ofKind(objects, "ConfigMap");
  expect(metadata.labels.grafana_dashboard).toBe("1");
  expect(JSON.parse(data["millrace.json"])).toEqual(DASHBOARD);
});

test.each([
  ["monitoring.alerts.without={MillraceDiskFul}", "MillraceDiskFul,"],
  ["monitoring.podMonitor.interval=often", "interval"],
  ["monitoring.podmonitor.enabled=true", "podmonitor"],
])("%s is refused", async (value, named) => {
  await expect(render(...ALL_ON, ...WITH_CRDS, `--set=${value}`)).rejects.toThrow(named);
});
