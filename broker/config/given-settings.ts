import { isDeepStrictEqual } from "node:util";
import { canonicalPath } from "./aliases.ts";
import { OPTIONS, type OptionPath, type Settings } from "./options.ts";
import { block, isFalse } from "./readers.ts";
import { IGNORED_OPTIONS, REFUSED_OPTIONS } from "./unsupported.ts";
import { refuse, type Entry, type Value } from "./value.ts";

const BLOCKS = new Set(["authorization", "websocket", "amqp", "cluster", "cluster.authorization", "jetstream"]);
/** Templates write `""` for these when they have nothing to say. An empty secret or store_dir stays a mistake. */
const UNSET_WHEN_EMPTY: ReadonlySet<string> = new Set<OptionPath>([
  "server_name",
  "log_file",
  "pid_file",
  "ports_file_dir",
  "client_advertise",
  "websocket.advertise",
  "cluster.name",
  "cluster.advertise",
  "jetstream.domain",
]);

/** Gathers options from every source, the later over the earlier, and remembers who set what. */
export class GivenSettings {
  readonly values: Partial<Settings> = {};
  readonly warnings: string[] = [];
  /** Every file that the config leads to, noted before it is read. */
  readonly files: Set<string>;
  readonly #sources = new Map<string, string>();

  constructor(files: Set<string> = new Set()) {
    this.files = files;
  }

  /** Where a field was set, for messages about fields that do not go together. */
  origin(field: keyof Settings): Pick<Value, "source"> {
    return { source: this.#sources.get(field) ?? field };
  }

  addEntries(entries: readonly Entry[], blockPath = ""): void {
    const latest = new Map<string, Entry>();
    for (const entry of entries) {
      const path = canonicalPath(blockPath, entry.key);
      const earlier = latest.get(path);
      if (earlier && !earlier.referenced) this.warn(earlier.value, `is replaced by ${entry.value.source}`);
      latest.set(path, entry);
    }
    for (const [path, entry] of latest) this.add(path, entry.value, entry.referenced);
  }

  add(path: string, value: Value, isVariable = false): void {
    if (path === "jetstream" && value.kind !== "map") return this.add("jetstream.enabled", value);
    if (path === "jetstream") this.#assign({ jetStream: true }, value);
    if (BLOCKS.has(path)) return this.addEntries(block(value), path);
    if (UNSET_WHEN_EMPTY.has(path) && value.kind === "scalar" && value.text === "") return;
    if (Object.hasOwn(OPTIONS, path)) return this.#read(OPTIONS[path as OptionPath], value);
    if (REFUSED_OPTIONS.has(path)) return refuseUnlessOff(path, value);
    if (IGNORED_OPTIONS.has(path)) return this.#ignore(path, value);
    if (!isVariable) refuse(value, "is not a known option");
  }

  warn(value: Pick<Value, "source">, problem: string): void {
    this.warnings.push(`${value.source} ${problem}.`);
  }

  #read(reader: (value: Value) => Partial<Settings>, value: Value): void {
    const fields = reader(value);
    this.#assign(fields, value);
    if (value.kind !== "scalar" || !value.quoted || !/^[\d.]+ ?[a-z]$/i.test(value.text)) return;
    if (isDeepStrictEqual(fields, reader({ ...value, quoted: false }))) return;
    this.warn(
      value,
      `is ${value.text}i, in powers of 1024, as nats-server reads it in quotes; without them it is less`,
    );
  }

  #assign(fields: Partial<Settings>, value: Value): void {
    Object.assign(this.values, fields);
    for (const field of Object.keys(fields)) this.#sources.set(field, value.source);
  }

  #ignore(path: string, value: Value): void {
    if (path === "jetstream.sync_interval" && value.kind === "scalar" && value.text.toLowerCase() === "always") return;
    for (const inner of value.kind === "map" ? value.entries : []) {
      const innerPath = canonicalPath(path, inner.key);
      if (REFUSED_OPTIONS.has(innerPath)) refuseUnlessOff(innerPath, inner.value);
    }
    this.warn(value, `is ignored: ${IGNORED_OPTIONS.get(path)}`);
  }
}

function refuseUnlessOff(path: string, value: Value): void {
  const isEmptyList = value.kind === "list" && value.items.length === 0;
  if (!isFalse(value) && !isEmptyList) refuse(value, `is not supported: ${REFUSED_OPTIONS.get(path)}`);
}
