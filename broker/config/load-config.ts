import { buildConfig, type Defaults } from "./build-config.ts";
import { readConfFile } from "./conf-syntax.ts";
import type { Config } from "./config.ts";
import { withEnvFiles } from "./env-files.ts";
import type { OptionFlag } from "./flags.ts";
import { GivenSettings } from "./given-settings.ts";
import type { Settings } from "./options.ts";
import type { Entry } from "./value.ts";
import { addVariables, type Environment } from "./variables.ts";

export interface ConfigSources {
  defaults: Defaults;
  file: string | undefined;
  envFiles: readonly string[];
  environment: Environment;
  flags: readonly { flag: OptionFlag; text: string }[];
}

/** The settings of the process around the broker. */
export type ProcessConfig = Partial<
  Pick<Settings, "logFormat" | "logFile" | "pidFile" | "portsFileDirectory" | "lameDuckOnTerm" | "maintenance">
> & {
  /** The config file, when an edit to it is a reload. */
  watchedFile?: string;
};

export interface LoadedConfig {
  broker: Config;
  process: ProcessConfig;
  warnings: string[];
}

/**
 * Flags beat variables, which beat the file. Throws a `ConfigError` that says where the mistake is. Either way, `files`
 * gains the includes and certificates that it came to.
 */
export async function loadConfig(sources: ConfigSources, files: Set<string> = new Set()): Promise<LoadedConfig> {
  const { environment, places } = await withEnvFiles(sources.environment, sources.envFiles);
  const given = new GivenSettings(files);
  if (sources.file !== undefined) given.addEntries(await readConfigFile(sources.file, environment, files));
  addVariables(given, environment, places);
  for (const { flag, text } of sources.flags) {
    given.add(flag.path, { kind: "scalar", source: `--${flag.names[0]}`, text });
  }
  const { logFormat, logFile, pidFile, portsFileDirectory, lameDuckOnTerm, maintenance, watchConfig } = given.values;
  if (watchConfig && sources.file === undefined)
    given.warn(given.origin("watchConfig"), "has no effect: there is no config file");
  const watchedFile = watchConfig ? sources.file : undefined;
  return {
    broker: buildConfig(given, sources.defaults),
    process: { logFormat, logFile, pidFile, portsFileDirectory, lameDuckOnTerm, maintenance, watchedFile },
    warnings: given.warnings,
  };
}

async function readConfigFile(path: string, environment: Environment, files: Set<string>): Promise<Entry[]> {
  if (!/\.ya?ml$/i.test(path)) return readConfFile(path, environment, files);
  const { readYamlFile } = await import("./yaml-syntax.ts");
  return readYamlFile(path);
}
