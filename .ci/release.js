// release.js TAG OWNER/NAME DIRECTORY
// Checks the versions, packs a release's chart into DIRECTORY, and prints where the release goes as NAME=VALUE lines.
// It publishes nothing.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, parseDocument } from "yaml";

const read = (path) => readFileSync(path, "utf8");

function fail(message) {
  console.error(message);
  process.exit(1);
}

function versionOf(tag) {
  if (!/^v\d+\.\d+\.\d+$/.test(tag)) fail(`The tag must look like v1.2.3, not ${tag}.`);
  const version = tag.slice(1);
  const chart = parse(read("helm/Chart.yaml"));
  const stated = {
    "version in package.json": JSON.parse(read("package.json")).version,
    "version in package-lock.json": JSON.parse(read("package-lock.json")).version,
    "version in helm/Chart.yaml": chart.version,
    "appVersion in helm/Chart.yaml": chart.appVersion,
  };
  const others = Object.entries(stated).filter(([, other]) => other !== version);
  if (others.length > 0)
    fail(others.map(([place, other]) => `The tag is ${tag}, but ${place} is ${other}.`).join("\n"));
  return version;
}

function setComment(map, name, text) {
  map.items.find(({ key }) => key.value === name).key.commentBefore = ` ${text}`;
}

function packChart({ image, version, runbook }, directory) {
  const copy = mkdtempSync(join(tmpdir(), "millrace-chart-"));
  try {
    cpSync("helm", copy, { recursive: true });
    const values = parseDocument(read("helm/values.yaml"));
    values.setIn(["image", "repository"], image);
    values.setIn(["image", "tag"], version);
    values.setIn(["monitoring", "alerts", "runbook"], runbook);
    // The folder's own comments say to build the image, and to give the runbook's URL.
    setComment(values.contents, "image", "The operator and the brokers run the same image.");
    setComment(values.getIn(["monitoring", "alerts"]), "runbook", "What each alert links to, before its anchor.");
    writeFileSync(join(copy, "values.yaml"), values.toString({ lineWidth: 0 }));
    execFileSync("helm", ["package", copy, "--destination", directory], { stdio: ["ignore", 2, 2] });
  } finally {
    rmSync(copy, { recursive: true });
  }
}

const [tag, repository, directory] = process.argv.slice(2);
if (!directory) fail("Usage: release.js TAG OWNER/NAME DIRECTORY");
const version = versionOf(tag);
// Registries take no capitals.
const image = `ghcr.io/${repository.toLowerCase()}`;
const runbook = `https://github.com/${repository}/blob/${tag}/docs/alerts.md`;
packChart({ image, version, runbook }, directory);
console.log(`version=${version}\nimage=${image}:${version}\ncharts=oci://${image}/charts`);
