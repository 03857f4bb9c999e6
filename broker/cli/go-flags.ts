import { Option } from "commander";
import type { Flag } from "../config/flags.ts";

/**
 * Rewrites Go's flag syntax, which nats-server's users write, into `--name=value` for commander: any name may have one
 * dash or two, a value may start with a dash, and a switch takes a value only after `=`.
 */
export function rewriteGoFlags(args: readonly string[], flags: readonly Flag[]): string[] {
  const rewritten: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const [, name, inline] = /^--?([^=]+)(?:=(.*))?$/s.exec(args[at]) ?? [];
    const flag = flags.find(({ names }) => names.includes(name));
    if (!flag) {
      // Two dashes keep commander from taking `-verbose` for `-v` and more letters. The value may be a secret.
      rewritten.push(name === undefined ? args[at] : name.length > 1 ? `--${name}` : `-${name}`);
      continue;
    }
    const value: string | undefined = inline ?? (flag.argument ? args[++at] : "true");
    rewritten.push(value === undefined ? `--${flag.names[0]}` : `--${flag.names[0]}=${value}`);
  }
  return rewritten;
}

/** The option that takes a flag after `rewriteGoFlags`. */
export function optionFor({ names, argument, help }: Flag): Option {
  return new Option(`--${names[0]} <${argument ?? "boolean"}>`, help).hideHelp(help === undefined);
}

/** How the help shows a flag, such as `-p, --port <port>`. */
export function flagUsage({ names: [long, short], argument }: Flag): string {
  return `${short && short.length <= 2 ? `-${short}, ` : ""}--${long}${argument ? ` <${argument}>` : ""}`;
}
