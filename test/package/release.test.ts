import { cp, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packChart } from "../kubernetes/support/install.ts";
import { run } from "../kubernetes/support/programs.ts";
import { WITH_CRDS } from "../monitoring/chart.ts";
import { Child } from "../support/processes.ts";
import { REPOSITORY } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";

const FOLDER = join(REPOSITORY, "helm");
const lock = JSON.parse(await readFile(join(REPOSITORY, "package-lock.json"), "utf8"));
const { version } = lock;

const EVERY_PART = [
  ...WITH_CRDS,
  "--set=namespaces={a,b},networkPolicies.enabled=true",
  "--set=monitoring.podMonitor.enabled=true,monitoring.alerts.enabled=true,monitoring.grafana.enabled=true",
];

const render = (chart: string, ...flags: string[]) =>
  run("helm", ["template", "millrace", chart, "--kube-version", "1.30.0", ...flags]);

async function release(tag: string, cwd = REPOSITORY) {
  const directory = await scratchDirectory();
  const script = join(REPOSITORY, ".ci/release.js");
  const outcome = await new Child([process.execPath, script, tag, "Example/Broker", directory], { cwd }).ended;
  return { ...outcome, made: (await readdir(directory)).map((name) => join(directory, name)) };
}

test("the packaged chart passes lint, and renders what the folder does", async () => {
  const chart = await packChart(await scratchDirectory());
  expect(await run("helm", ["lint", "--strict", chart, "--kube-version", "1.30.0"])).toContain("0 chart(s) failed");
  for (const flags of [[], EVERY_PART]) {
    const rendered = await render(chart, ...flags);
    expect(rendered).toContain("name: streams.millrace.dev");
    expect(rendered).toBe(await render(FOLDER, ...flags));
  }
  await expect(render(chart, "--set", "operator.replica=2")).rejects.toThrow("replica");
});

test("a release's chart differs from the folder only in its image and its runbook", async () => {
  const image = "ghcr.io/example/broker";
  const { code, stdout, stderr, made } = await release(`v${version}`);
  expect(code, stderr).toBe(0);
  expect(stdout).toBe(`version=${version}\nimage=${image}:${version}\ncharts=oci://${image}/charts\n`);
  expect(made).toEqual([expect.stringContaining(`/millrace-${version}.tgz`)]);
  const runbook = `https://github.com/Example/Broker/blob/v${version}/docs/alerts.md`;
  const own = `--set=image.repository=${image},image.tag=${version},monitoring.alerts.runbook=${runbook}`;
  expect(await render(made[0], ...EVERY_PART)).toBe(await render(FOLDER, ...EVERY_PART, own));
  expect(await run("helm", ["show", "values", made[0]])).toMatch(
    /^# The operator and the brokers run the same image.\n/,
  );
});

test.for([
  ["package.json", `"version": "${version}"`, "version in package.json"],
  ["package-lock.json", `"version": "${version}"`, "version in package-lock.json"],
  ["helm/Chart.yaml", `\nversion: ${version}`, "version in helm/Chart.yaml"],
  ["helm/Chart.yaml", `appVersion: ${version}`, "appVersion in helm/Chart.yaml"],
])("a release stops at another $2", async ([file, line, place]) => {
  const copy = await scratchDirectory();
  for (const path of ["package.json", "package-lock.json", "helm"]) {
    await cp(join(REPOSITORY, path), join(copy, path), { recursive: true });
  }
  const text = await readFile(join(copy, file), "utf8");
  await writeFile(join(copy, file), text.replace(line, line.replace(version, "0.0.1")));
  const stderr = `The tag is v${version}, but ${place} is 0.0.1.\n`;
  expect(await release(`v${version}`, copy)).toEqual({ code: 1, stdout: "", stderr, made: [] });
});

test("a release stops at a tag that is no plain version", async () => {
  const stderr = expect.stringContaining("must look like v1.2.3");
  expect(await release(`v${version}-rc.1`)).toMatchObject({ code: 1, stderr, made: [] });
});

test("no dependency is built for a platform, since the release puts one install into both images", () => {
  const shipped = Object.entries<any>(lock.packages).filter(([path, { dev }]) => path !== "" && !dev);
  expect(shipped.filter(([, { os, cpu, hasInstallScript }]) => os || cpu || hasInstallScript)).toEqual([]);
});
