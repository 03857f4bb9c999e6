import { join, sep } from "node:path";
import { OPTION_FLAGS } from "../../../broker/config/flags.ts";
import { loadConfig, type LoadedConfig } from "../../../broker/config/load-config.ts";
import { StartupError } from "../../../broker/model/errors.ts";
import { scratchDirectory } from "../../support/scratch.ts";

export interface Given {
  /** The first that is no env file is the config. */
  files?: Record<string, string | Buffer>;
  environment?: Record<string, string>;
  /** By their long names. */
  flags?: Record<string, string>;
}

/** Text alone is the file `js.conf`. Warnings and refusals name files without their directory. */
export async function load(given: Given | string): Promise<LoadedConfig> {
  if (typeof given === "string") return load({ files: { "js.conf": given } });
  const { files = {}, environment = {}, flags = {} } = given;
  const directory = await scratchDirectory(files);
  const paths = Object.keys(files).map((name) => join(directory, name));
  const shorten = (message: string) => message.replaceAll(directory + sep, "");
  try {
    const loaded = await loadConfig({
      defaults: { jetStream: true, storeDirectory: "data" },
      file: paths.find((path) => !path.endsWith(".env")),
      envFiles: paths.filter((path) => path.endsWith(".env")),
      environment,
      flags: Object.entries(flags).map(([name, text]) => ({
        flag: OPTION_FLAGS.find(({ names }) => names[0] === name)!,
        text,
      })),
    });
    return { ...loaded, warnings: loaded.warnings.map(shorten) };
  } catch (error) {
    if (error instanceof StartupError) error.message = shorten(error.message);
    throw error;
  }
}

/** The sentence that the user is shown. Any other outcome fails the test. */
export async function refusalOf(given: Given | string): Promise<string> {
  try {
    await load(given);
  } catch (error) {
    if (error instanceof StartupError) return error.message;
    throw error;
  }
  throw new Error("the config was accepted");
}
