import { readSourceFile } from "./source-files.ts";
import { ConfigError } from "./value.ts";
import type { Environment } from "./variables.ts";

const QUOTED = ['"', "'", "`"].map((quote) => String.raw`${quote}(?:\\${quote}|[^${quote}])*${quote}`).join("|");
const COMMENT = String.raw`[^\S\n]*(?:#.*)?`;
const NAME = String.raw`[^\S\n]*(?:export[^\S\n]+)?([\w.-]+)(?:[^\S\n]*=|:(?=\s))[^\S\n]*`;
/** One line, or several where a value in quotes has line breaks. It captures the name, if there is one. */
const STATEMENT = new RegExp(`(?:${NAME}(?:(?:${QUOTED})${COMMENT}|(?![\\s"'\`]).*)?|${COMMENT})(?:\\n|$)`, "y");

export interface Variables {
  environment: Environment;
  /** The "file:line" of those that an env file set. */
  places: ReadonlyMap<string, string>;
}

/** The environment with the files' variables beneath it. Among the files, a later one wins. */
export async function withEnvFiles(environment: Environment, paths: readonly string[]): Promise<Variables> {
  const places = new Map(paths.flatMap(assignmentsIn).filter(([name]) => environment[name] === undefined));
  if (paths.length === 0) return { environment, places };
  // It takes longer to load than the whole broker.
  const { default: dotenvx } = await import("@dotenvx/dotenvx");
  const processEnv = { ...environment } as Record<string, string>;
  const withoutSecretStores = { noArmor: true, noNative: true, no1Password: true, noBitwarden: true };
  try {
    dotenvx.config({ path: paths.toReversed(), processEnv, strict: true, quiet: true, ...withoutSecretStores });
  } catch (error) {
    throw new ConfigError(`--env_file: ${(error as Error).message}`);
  }
  return { environment: processEnv, places };
}

/** dotenvx passes over a line that it cannot read, which may be the one that sets the password. So none is quoted here. */
function assignmentsIn(path: string): [name: string, place: string][] {
  const text = readSourceFile(path, "--env_file");
  const assignments: [string, string][] = [];
  for (let at = 0, line = 1; at < text.length;) {
    STATEMENT.lastIndex = at;
    const [statement, name] = STATEMENT.exec(text) ?? [];
    if (statement === undefined) {
      const problem = new RegExp(`^${NAME}`).test(text.slice(at))
        ? "the quote that opens the value must also end it"
        : "expected NAME=value, or a comment that begins with #";
      throw new ConfigError(`${path}:${line}: ${problem}.`);
    }
    if (name) assignments.push([name, `${path}:${line}`]);
    at += statement.length;
    line += statement.split("\n").length - 1;
  }
  return assignments;
}
