import { readFileSync } from "node:fs";
import { CommandError } from "./command-error.ts";

const SIGNALS = new Map<string, NodeJS.Signals>([
  ["term", "SIGTERM"],
  ["quit", "SIGINT"],
  ["stop", "SIGKILL"],
  ["reload", "SIGHUP"],
  ["reopen", "SIGUSR1"],
  ["ldm", "SIGUSR2"],
]);

/** Carries out `--signal NAME=PID`, where a pid file may stand for the pid. */
export function sendSignal(request: string): void {
  const [, name, target] = /^([^=]*)=(.+)$/.exec(request) ?? [];
  const signal = SIGNALS.get(name);
  if (!signal) {
    throw new CommandError(
      `--signal must be NAME=PID or NAME=PID_FILE, with one of ${[...SIGNALS.keys()].join(", ")}.`,
    );
  }
  try {
    const pid = /^-?\d+$/.test(target) ? target : readFileSync(target, "utf8").trim();
    // Zero and below would signal whole groups of processes.
    if (!/^[1-9]\d*$/.test(pid)) throw new Error("it is no process id");
    process.kill(Number(pid), signal);
  } catch (error) {
    throw new CommandError(`Cannot signal ${target}: ${(error as Error).message}.`);
  }
}
