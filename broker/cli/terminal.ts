import { writeJson } from "../model/json.ts";
import { escapeJson } from "../model/safe-text.ts";

export { escapeLine, escapeLines } from "../model/safe-text.ts";

/** JSON that means the same, and cannot drive a terminal either. */
export function safeJson(value: unknown): string {
  return escapeJson(JSON.stringify(value, null, 2));
}

export function safeJsonLine(value: unknown): string {
  return escapeJson(writeJson(value));
}

/** Resolves when the output has left, so a slow reader slows the command and nothing is acknowledged unseen. */
export function print(output: string | Uint8Array): Promise<void> {
  // A failed write ends the process through the stream's error event.
  return new Promise((resolve) => process.stdout.write(output, (error) => error || resolve()));
}
