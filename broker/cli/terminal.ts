import { writeJson } from "../model/json.ts";
import { escapeJson, escapeLine, escapeLines } from "../model/safe-text.ts";

export const JSON_FLAG = ["-j, --json", "print JSON"] as const;

export interface JsonFlag {
  json?: boolean;
}

/** Someone's data for standard output: byte for byte to a pipe, and with its control characters escaped to a terminal. */
export function printable(data: Uint8Array): Uint8Array {
  return process.stdout.isTTY ? Buffer.from(escapeLines(Buffer.from(data).toString())) : data;
}

/** JSON that means the same, and cannot drive a terminal either. */
export function safeJson(value: unknown): string {
  return escapeJson(writeJson(value, 2));
}

export function safeJsonLine(value: unknown): string {
  return escapeJson(writeJson(value));
}

let outlivesReader = false;

/** For a command that prints while it changes things: it must not stop halfway, and pass for done, under `| head`. */
export function outliveReader(): void {
  outlivesReader = true;
}

export function onOutputError(error: NodeJS.ErrnoException): void {
  if (error.code !== "EPIPE") throw error;
  // The reader has had enough, as `head` does.
  if (!outlivesReader) process.exit();
}

/** Resolves when the output has left, so a slow reader slows the command and nothing is acknowledged unseen. */
export function print(output: string | Uint8Array): Promise<void> {
  // A failed write is left to `onOutputError`.
  return new Promise((resolve) => process.stdout.write(output, (error) => (error && !outlivesReader) || resolve()));
}

export function printLine(text: string): Promise<void> {
  return printLines([text]);
}

export function printLines(lines: readonly string[]): Promise<void> {
  return print(lines.map((line) => `${escapeLine(line)}\n`).join(""));
}

export function printJson(value: unknown): Promise<void> {
  return print(`${safeJson(value)}\n`);
}

/** A line for the person, beside the output. */
export function remark(text: string): void {
  process.stderr.write(`${escapeLine(text)}\n`);
}
