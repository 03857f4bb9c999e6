import { dirname, relative, resolve, sep } from "node:path";

const ROOT = resolve(import.meta.dirname, "..");

/** The folders of broker/, top to bottom. Each may import those of later rows. docs/architecture.md explains them. */
const TIERS = [
  ["embedded"],
  ["cli"],
  ["server"],
  ["nats", "jetstream", "amqp", "admin"],
  ["service"],
  ["links"],
  ["cluster"],
  ["group", "connection"],
  ["routing", "auth"],
  ["consumer", "catalog", "raft", "log"],
  ["stream", "host"],
  ["config"],
  ["model"],
];

/** They take the clock, the disk and the network as arguments. */
const PURE = ["consumer", "catalog", "raft", "stream"];

/** What stands beside the tiers, and all that it may import. */
const BESIDE = {
  client: ["model"],
  "http-client": ["model"],
  backup: ["model", "http-client"],
  apply: ["model"],
  dashboard: ["model"],
  bench: ["model", "client"],
  crds: ["model", "apply"],
  operator: ["model", "http-client", "apply", "crds"],
};

/** What the tiers may import from beside them. A broker stands without manifests and without the commands' tools. */
const BORROWED = {
  embedded: ["apply", "crds"],
  cli: ["client", "http-client", "backup", "apply", "bench", "crds"],
  server: ["client"],
};

/** Undefined for a folder that has no place. */
function importsOf(folder) {
  const tier = TIERS.findIndex((row) => row.includes(folder));
  if (tier < 0) return BESIDE[folder];
  const below = TIERS.slice(tier + 1).flat();
  if (PURE.includes(folder)) return below.filter((other) => other !== "host");
  return [...below, ...(BORROWED[folder] ?? [])];
}

function folderOf(path) {
  const [top, next] = relative(ROOT, path).split(sep);
  return top === "broker" ? next : top;
}

export const importTiers = {
  create(context) {
    const folder = folderOf(context.filename);
    const allowed = importsOf(folder);
    if (!allowed) {
      return { Program: (node) => context.report({ node, message: `Give ${folder} a place in .ci/import-tiers.js.` }) };
    }
    const check = ({ source }) => {
      if (typeof source?.value !== "string" || !source.value.startsWith(".")) return;
      const target = folderOf(resolve(dirname(context.filename), source.value));
      if (target === folder || allowed.includes(target)) return;
      context.report({ node: source, message: `${folder} may not import ${target}. See .ci/import-tiers.js.` });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
      TSImportType: check,
    };
  },
};
