import { Command } from "commander";
import { OPTION_FLAGS, type Flag } from "../config/flags.ts";
import { loadConfig, type ConfigSources } from "../config/load-config.ts";
import { boolean } from "../config/readers.ts";
import { checkConfig } from "../server/check-config.ts";
import { checkJwts } from "../server/doorkeeper.ts";
import { CommandError } from "./command-error.ts";
import { flagUsage, optionFor, rewriteGoFlags } from "./go-flags.ts";
import { loadManifests } from "./manifests.ts";
import type { Persona } from "./persona.ts";
import { sendSignal } from "./send-signal.ts";
import { escapeLine } from "../model/safe-text.ts";

const COMMAND_FLAGS: readonly Flag[] = [
  { names: ["config", "c"], argument: "file", help: "config file, in nats-server's syntax or YAML" },
  { names: ["manifest", "f"], argument: "path", help: "apply a manifest, or a directory of them; repeatable" },
  { names: ["env_file"], argument: "file", help: "read variables from an env file; repeatable" },
  { names: ["test", "t"], help: "check the config and the manifests, then exit" },
  { names: ["signal", "sl"], argument: "name=pid", help: "signal a broker: term, quit, stop, reload, reopen or ldm" },
  { names: ["hints"], help: "print commands to try" },
];

const FLAGS = [...COMMAND_FLAGS, ...OPTION_FLAGS];

/** Every value that each flag was given, by the flag's first name. */
type GivenFlags = Partial<Record<string, string[]>>;

export function withPlainFlags(args: readonly string[]): string[] {
  return rewriteGoFlags(args, FLAGS);
}

/** It parses arguments that have been through `withPlainFlags`. */
export function serveCommand(persona: Persona): Command {
  const command = new Command("serve").description("run a broker");
  for (const flag of FLAGS) {
    command.addOption(optionFor(flag).argParser((value, earlier?: string[]) => [...(earlier ?? []), value]));
  }
  return command
    .version(persona.version, "-v, --version")
    .configureHelp({
      optionTerm(option) {
        const flag = FLAGS.find(({ names }) => names[0] === option.name());
        return flag ? flagUsage(flag) : option.flags;
      },
    })
    .action((given: GivenFlags) => serve(persona, given));
}

async function serve(persona: Persona, given: GivenFlags): Promise<void> {
  const isOn = (name: string): boolean =>
    boolean({ kind: "scalar", source: `--${name}`, text: given[name]?.at(-1) ?? "false" });
  if (given.signal) return given.signal.forEach(sendSignal);
  if (given.config && given.config.length > 1)
    throw new CommandError("--config takes one file, which may include more.");

  const sources: ConfigSources = {
    defaults: persona.defaults,
    file: given.config?.[0],
    envFiles: given.env_file ?? [],
    environment: process.env,
    flags: OPTION_FLAGS.flatMap((flag) => (given[flag.names[0]] ?? []).slice(-1).map((text) => ({ flag, text }))),
  };
  const config = await loadConfig(sources);
  const manifests = await loadManifests(given.manifest ?? [], config.broker);
  if (isOn("test")) {
    checkConfig(config.broker);
    await checkJwts(config.broker.clients);
    const verdict = sources.file ? `configuration file ${sources.file} is valid` : "the configuration is valid";
    for (const line of [...config.warnings, ...manifests.notices, verdict]) {
      process.stderr.write(`${persona.name}: ${escapeLine(line)}\n`);
    }
    return;
  }
  const { runBroker } = await import("./run-broker.ts");
  await runBroker({ persona, config, manifests, hints: isOn("hints"), reread: (files) => loadConfig(sources, files) });
}
