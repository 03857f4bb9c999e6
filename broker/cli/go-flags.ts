import { Option } from "commander";
import type { Flag } from "../config/flags.ts";
import { CommandError } from "./command-error.ts";

const FLAG = /^--?([^=]+)(?:=(.*))?$/s;
/** nats-server takes these two without a dash. */
const BARE_REQUEST = /^(help|version)$/;

/**
 * Rewrites Go's flag syntax, which nats-server's users write, into `--name=value` for commander: any name may have one
 * dash or two, a value may start with a dash, and a switch takes a value only after `=`.
 */
export function rewriteGoFlags(args: readonly string[], flags: readonly Flag[]): string[] {
  const rewritten: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const [, name, inline] = FLAG.exec(args[at]) ?? BARE_REQUEST.exec(args[at]) ?? refuseStray(rewritten.at(-1));
    const flag = flags.find(({ names }) => names.includes(name));
    if (!flag) {
      // Two dashes keep commander from taking `-verbose` for `-v` and more letters. The value may be a secret.
      rewritten.push(name.length > 1 ? `--${name}` : `-${name}`);
      // Commander will say that the flag is unknown, which also explains its value.
      if (args[at + 1]?.startsWith("-") === false && !BARE_REQUEST.test(args[at + 1])) at++;
      continue;
    }
    const value: string | undefined = inline ?? (flag.argument ? args[++at] : "true");
    rewritten.push(value === undefined ? `--${flag.names[0]}` : `--${flag.names[0]}=${value}`);
  }
  return rewritten;
}

/** The argument is not shown, since it may be the second half of a password. */
function refuseStray(previous: string | undefined): never {
  if (previous === undefined) throw new CommandError("The first argument is not a flag; a config file follows -c.");
  throw new CommandError(
    `The argument after ${previous.split("=")[0]} belongs to no flag; quote a value with spaces, and give a switch its value as in -js=false.`,
  );
}

/** The option that takes a flag after `rewriteGoFlags`. */
export function optionFor({ names, argument, help }: Flag): Option {
  return new Option(`--${names[0]} <${argument ?? "boolean"}>`, help).hideHelp(help === undefined);
}

/** How the help shows a flag, such as `-p, --port <port>`. */
export function flagUsage({ names: [long, short], argument }: Flag): string {
  return `${short && short.length <= 2 ? `-${short}, ` : ""}--${long}${argument ? ` <${argument}>` : ""}`;
}
