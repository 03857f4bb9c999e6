import { basename } from "node:path";
import { StartupError } from "../model/errors.ts";
import { withConnectionFlagsLast } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { MILLRACE, NATS_SERVER } from "./persona.ts";
import { serveCommand, withPlainFlags } from "./serve.ts";
import { escapeLines } from "../model/safe-text.ts";
import { onOutputError } from "./terminal.ts";

// Through a symbolic link, Node leaves the link's own name here.
const persona = basename(process.argv[1]) === NATS_SERVER.name ? NATS_SERVER : MILLRACE;
const args = process.argv.slice(2);

process.stdout.on("error", onOutputError);

// A container's first process is spared every signal that it has no handler for, as while a broker's code still loads.
if (process.pid === 1) process.on("SIGTERM", () => process.listenerCount("SIGTERM") === 1 && process.exit(143));

try {
  if (persona === NATS_SERVER) {
    await serveCommand(persona).name(persona.name).parseAsync(withPlainFlags(args), { from: "user" });
  } else {
    const { millraceProgram } = await import("./program.ts");
    const plain = args[0] === "serve" ? ["serve", ...withPlainFlags(args.slice(1))] : withConnectionFlagsLast(args);
    await millraceProgram().parseAsync(plain, { from: "user" });
  }
} catch (error) {
  if (!(error instanceof StartupError || error instanceof CommandError)) throw error;
  process.stderr.write(`${persona.name}: ${escapeLines(error.message)}\n`);
  process.exitCode ||= 1;
}
