import { Readable } from "node:stream";
import { CommanderError, type Command } from "commander";
import { vi } from "vitest";
import { withConnectionFlagsLast } from "../../../broker/cli/client-options.ts";
import { CommandError } from "../../../broker/cli/command-error.ts";
import { millraceProgram } from "../../../broker/cli/program.ts";
import { StartupError } from "../../../broker/model/errors.ts";
import { startTestBroker, type BrokerOptions } from "../../support/brokers.ts";

export interface Surroundings {
  input?: string | Buffer | Readable;
  terminal?: boolean;
}

export interface Ran {
  stdout: string;
  bytes: Buffer;
  stderr: string;
  /** What would follow `millrace:` on standard error. */
  failure?: string;
}

/** Runs a command without the cost of a process, and so only one at a time. A line is split at its spaces. */
export async function run(line: string | string[], { input = "", terminal = false }: Surroundings = {}): Promise<Ran> {
  const stdin = Object.assign(input instanceof Readable ? input : Readable.from([Buffer.from(input)]), {
    isTTY: terminal,
  });
  const written = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const spies = [
    vi.spyOn(process, "stdin", "get").mockReturnValue(stdin as any),
    ...(["stdout", "stderr"] as const).map((name) =>
      vi.spyOn(process[name], "write").mockImplementation((data, done: any) => {
        written[name].push(Buffer.from(data));
        done?.();
        return true;
      }),
    ),
  ];
  const wasTerminal = [process.stdout.isTTY, process.stderr.isTTY];
  process.stdout.isTTY = process.stderr.isTTY = terminal;
  let failure: string | undefined;
  try {
    const args = withConnectionFlagsLast(typeof line === "string" ? line.split(" ") : line);
    await withoutExit(millraceProgram()).parseAsync(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommandError || error instanceof StartupError || error instanceof CommanderError))
      throw error;
    failure = error.message;
  } finally {
    [process.stdout.isTTY, process.stderr.isTTY] = wasTerminal;
    for (const spy of spies) spy.mockRestore();
  }
  const bytes = Buffer.concat(written.stdout);
  return { stdout: bytes.toString(), bytes, stderr: Buffer.concat(written.stderr).toString(), failure };
}

function withoutExit(command: Command): Command {
  command.commands.forEach(withoutExit);
  return command.exitOverride();
}

/** `millrace` may fail. `succeed` and `json` throw if it does. */
export function commandsFor(url: string) {
  const millrace = (line: string | string[], surroundings?: Surroundings) =>
    run(["-s", url, ...(typeof line === "string" ? line.split(" ") : line)], surroundings);
  const succeed = async (line: string | string[], surroundings?: Surroundings) => {
    const { stdout, failure } = await millrace(line, surroundings);
    if (failure !== undefined) throw new Error(`${String(line)}: ${failure}`);
    return stdout;
  };
  return { millrace, succeed, json: async (line: string) => JSON.parse(await succeed(`${line} --json`)) };
}

export async function brokerWithCommands(options?: BrokerOptions) {
  const broker = await startTestBroker(options);
  return { broker, ...commandsFor(broker.url) };
}
