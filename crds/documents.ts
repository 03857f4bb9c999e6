import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  stringify,
  type Document,
  type Tags,
} from "yaml";
import { StartupError } from "../broker/model/errors.ts";
import { escapeLine } from "../broker/model/safe-text.ts";

/** Its message has one problem a line, each as "file:line: field: what is wrong". */
export class ManifestError extends StartupError {}

export type FieldPath = readonly PropertyKey[];

export interface SourceDocument {
  value: unknown;
  /** With its comments. Unset for a part of a document. */
  syntax?: Document;
  /** The "file:line" of a field, or of the nearest one above it that is written down. */
  locate(path: FieldPath): string;
}

const MANIFEST_FILE = /\.(ya?ml|json)$/i;
const STANDARD_INPUT = "-";

export function titleOfPath(path: string): string {
  return path === STANDARD_INPUT ? "<stdin>" : path;
}

/** The documents that are not empty, in the given files and directly in the given directories. `-` is standard input. */
export async function readDocuments(paths: readonly string[]): Promise<SourceDocument[]> {
  const documents: SourceDocument[] = [];
  for (const path of paths) {
    for (const file of await filesAt(path)) {
      for (const document of parseDocuments(await readText(file), titleOfPath(file))) documents.push(document);
    }
  }
  return documents;
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `kubectl get -o yaml` wraps resources in a List, and the API server in a StreamList or the like. */
export function itemsOf(document: SourceDocument): SourceDocument[] {
  const { value } = document;
  if (!isMapping(value) || typeof value.kind !== "string") return [document];
  if (value.kind !== "List" && !(value.kind.endsWith("List") && "items" in value)) return [document];
  const { items = [] } = value;
  if (!Array.isArray(items))
    throw new ManifestError(`${document.locate(["items"])}: items: must be a list of resources`);
  return items.flatMap((item: unknown, index) =>
    item === undefined ? [] : itemsOf({ value: item, locate: (path) => document.locate(["items", index, ...path]) }),
  );
}

async function filesAt(path: string): Promise<string[]> {
  if (path === STANDARD_INPUT || !(await orUnreadable(path, stat(path))).isDirectory()) return [path];
  const names = await orUnreadable(path, readdir(path));
  // Editors and macOS leave hidden files beside the real ones.
  const manifests = names.filter((name) => MANIFEST_FILE.test(name) && !name.startsWith("."));
  if (manifests.length === 0) throw new ManifestError(`${path}: the directory has no .yaml, .yml or .json file`);
  return manifests.sort().map((name) => join(path, name));
}

export async function readText(file: string): Promise<string> {
  const bytes = await orUnreadable(file, file === STANDARD_INPUT ? buffer(process.stdin) : readFile(file));
  try {
    // The YAML library takes a lone CR for text, so that a first comment would swallow the file.
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new ManifestError(`${titleOfPath(file)}: the file is not UTF-8 text; save it as UTF-8`);
  }
}

function orUnreadable<Result>(path: string, reading: Promise<Result>): Promise<Result> {
  return reading.catch((error: NodeJS.ErrnoException) => {
    throw new ManifestError(`${path}: ${error.code === "ENOENT" ? "no such file or directory" : error.message}`);
  });
}

/** Kubernetes reads YAML 1.1, where `yes` is true, but leaves a time as text. */
function withoutTimes(tags: Tags): Tags {
  return tags.filter((tag) => typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || tag.format === "TIME"));
}

export function parseDocuments(text: string, file: string): SourceDocument[] {
  const lineCounter = new LineCounter();
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const options = {
    version: "1.1",
    customTags: withoutTimes,
    lineCounter,
    prettyErrors: false,
    stringKeys: true,
  } as const;
  // Files that were joined bring a byte order mark each.
  return parseAllDocuments(text.replace(/^\uFEFF/gm, ""), options).flatMap((document) => {
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) throw new ManifestError(`${at(problem.pos[0])}: not valid YAML: ${problem.message}`);
    const locate = (path: FieldPath): string => at(offsetOf(document, path));
    const value = valueOf(document, locate([]));
    return value === undefined ? [] : [{ value, syntax: document, locate }];
  });
}

/** With the quotes that YAML 1.1 needs too, since to Kubernetes a bare `yes` is no text. */
export function writeDocuments(values: readonly object[]): string {
  const options = { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false };
  return withoutControls(values.map((value) => stringify(value, options)).join("---\n"));
}

/** The library puts text with these in double quotes and leaves them raw, which Kubernetes refuses and a terminal obeys. */
function withoutControls(yaml: string): string {
  return yaml.replace(/[\x7f-\x9f]/g, escapeLine);
}

export function valueOf(document: Document, origin: string): unknown {
  try {
    // To Kubernetes, a field without a value is a field left out.
    return document.toJS({ reviver: (_, value) => value ?? undefined });
  } catch (error) {
    throw new ManifestError(`${origin}: not valid YAML: ${(error as Error).message}`);
  }
}

function offsetOf(document: Document, path: FieldPath): number {
  if (path.length === 0) return document.contents?.range?.[0] ?? 0;
  const parentPath = path.slice(0, -1);
  const parent: unknown = document.getIn(parentPath, true);
  const step = path.at(-1);
  let node: unknown;
  if (isMap(parent)) node = parent.items.find(({ key }) => isScalar(key) && key.value === step)?.key;
  if (isSeq(parent)) node = parent.get(step, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, parentPath);
}
