import { writeJson } from "../model/json.ts";

export const JSON_FLAG = ["-j, --json", "print JSON"] as const;

export interface JsonFlag {
  json?: boolean;
}

/** Control characters, and the marks that reorder the text around them. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

function escaped(character: string): string {
  const code = character.charCodeAt(0).toString(16);
  return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
}

/** Makes text from elsewhere safe to show as part of one line. */
export function escapeLine(text: string): string {
  return text.replace(UNSAFE, escaped);
}

/** Like `escapeLine`, but keeps line breaks and tabs. */
export function escapeLines(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character === "\n" || character === "\t" ? character : escaped(character),
  );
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

function escapeJson(json: string): string {
  return json.replace(UNSAFE, (character) =>
    character === "\n" ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Resolves when the output has left, so a slow reader slows the command and nothing is acknowledged unseen. */
export function print(output: string | Uint8Array): Promise<void> {
  // A failed write ends the process through the stream's error event.
  return new Promise((resolve) => process.stdout.write(output, (error) => error || resolve()));
}

export function printLine(text: string): Promise<void> {
  return print(`${escapeLine(text)}\n`);
}

/** A line for the person, beside the output. */
export function remark(text: string): void {
  process.stderr.write(`${escapeLine(text)}\n`);
}
