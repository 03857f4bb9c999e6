import { CommandError } from "./command-error.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** While the task runs, a signal does not end the process but aborts the task, so that it can tidy up. */
export async function interruptibly<Result>(task: (interrupted: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  // A second signal does not cut the tidying short: under npx, one Ctrl-C arrives twice.
  const interrupt = (): void => controller.abort(new CommandError("Interrupted."));
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    return await task(controller.signal);
  } catch (error) {
    throw (error as Error).name === "AbortError" ? controller.signal.reason : error;
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
