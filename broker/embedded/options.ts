import { z } from "zod";
import { ANY_PORT } from "../config/addresses.ts";
import { buildConfig } from "../config/build-config.ts";
import type { Config } from "../config/config.ts";
import { GivenSettings } from "../config/given-settings.ts";
import type { LogFormat, Settings } from "../config/options.ts";
import { block } from "../config/readers.ts";
import { MAX_CONFIG_DEPTH, refuseDepth } from "../config/source-files.ts";
import { ConfigError, refuse, type Value } from "../config/value.ts";
import type { BrokerOptions } from "./millrace.d.ts";

export const LOOPBACK = "127.0.0.1";

const OPTIONS = z.strictObject({
  directory: z.string().optional(),
  manifests: z.array(z.string()).optional(),
  amqp: z.boolean().optional(),
  admin: z.boolean().optional(),
  config: z.record(z.string(), z.unknown()).optional(),
} satisfies Record<keyof BrokerOptions, z.ZodType>);

/** These are about the process, which is the application's. */
const PROCESS_SETTINGS: readonly (keyof Settings)[] = [
  "logFile",
  "pidFile",
  "portsFileDirectory",
  "watchConfig",
  "lameDuckOnTerm",
  "maintenance",
];

export interface EmbeddedSettings {
  config: Config;
  manifests: readonly string[];
  /** Undefined for silence. */
  logFormat: LogFormat | undefined;
}

/** Throws a `ConfigError` that names the option. */
export function readOptions(unchecked: unknown, defaultDirectory: string): EmbeddedSettings {
  const { data: options, error } = OPTIONS.safeParse(unchecked);
  if (error) throw new ConfigError(`The options of startBroker are wrong:\n${z.prettifyError(error)}`);

  const given = new GivenSettings();
  const { values } = given;
  given.addEntries(block(valueOf(options.config ?? {}, "config", 0)));
  for (const field of PROCESS_SETTINGS) {
    if (values[field] !== undefined) refuse(given.origin(field), "is only for a broker in a process of its own");
  }
  if (options.directory !== undefined) {
    if (values.storeDirectory) refuse(given.origin("storeDirectory"), "cannot be combined with directory");
    given.add("jetstream.store_dir", valueOf(options.directory, "directory", 0));
  }
  settlePort(given, "amqp", options.amqp, "amqp.port", ["amqpPort"]);
  settlePort(given, "admin", options.admin, "http_port", ["adminPort", "httpsPort"]);
  values.port ||= ANY_PORT;
  values.host ||= LOOPBACK;
  // The other listeners follow `host` by themselves.
  if (values.websocketPort) values.websocketHost ||= values.host;
  if (values.clusterPort) values.clusterHost ||= values.host;

  const config = buildConfig(given, { jetStream: true, storeDirectory: defaultDirectory });
  // `serve` logs these, but here nobody would see them.
  if (given.warnings.length > 0) throw new ConfigError(given.warnings.join("\n"));
  const wantsLog = values.logLevel !== undefined || values.debug || values.trace;
  return {
    config,
    manifests: options.manifests ?? [],
    logFormat: values.logFormat ?? (wantsLog ? "json" : undefined),
  };
}

/** Opens any free port at `path` if that is wanted, unless `config` has set one of the `fields`. */
function settlePort(
  given: GivenSettings,
  option: string,
  wanted: boolean | undefined,
  path: string,
  fields: readonly (keyof Settings)[],
): void {
  const set = fields.find((field) => given.values[field]);
  if (set && wanted === false) refuse(given.origin(set), `cannot be combined with ${option}: false`);
  if (!set && wanted) given.add(path, valueOf(ANY_PORT, option, 0));
}

/** As if it had been written in YAML. A key whose value is undefined is left out. */
function valueOf(given: unknown, source: string, depth: number): Value {
  if (depth > MAX_CONFIG_DEPTH) refuseDepth(source);
  if (typeof given === "string" || typeof given === "number" || typeof given === "boolean") {
    return { kind: "scalar", source, text: String(given) };
  }
  if (Array.isArray(given)) {
    return { kind: "list", source, items: given.map((item, index) => valueOf(item, `${source}[${index}]`, depth + 1)) };
  }
  // Not by its prototype, since a test runner's sandbox has an `Object` of its own.
  if (Object.prototype.toString.call(given) !== "[object Object]") {
    refuse({ source }, "must be a string, a number, a boolean, an array or a plain object");
  }
  const entries = Object.entries(given as object)
    .filter(([, inner]) => inner !== undefined)
    .map(([key, inner]) => ({ key, value: valueOf(inner, `${source}.${key}`, depth + 1) }));
  return { kind: "map", source, entries };
}
