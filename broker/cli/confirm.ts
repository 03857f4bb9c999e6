import { createInterface } from "node:readline";
import { CommandError } from "./command-error.ts";
import { escapeLine } from "../model/safe-text.ts";

export const FORCE_FLAG = ["-f, --force", "go ahead without asking"] as const;

export interface ForceFlag {
  force?: boolean;
}

export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Anything but a yes is a no, the end of input too. */
export async function ask(question: string): Promise<boolean> {
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write(`${escapeLine(question)} [y/N] `);
  try {
    for await (const line of lines) return /^y(es)?$/i.test(line.trim());
    return false;
  } finally {
    lines.close();
  }
}

/** Throws unless the user agrees to the consequence, which is a whole sentence. */
export async function confirm(consequence: string, { force }: ForceFlag): Promise<void> {
  if (force) return;
  if (!canAsk()) throw new CommandError(`${consequence} Add --force to go ahead.`);
  if (!(await ask(`${consequence} Go ahead?`))) throw new CommandError("Nothing was changed.");
}
