import type { ReceivedMessage } from "../client/client.ts";
import { escapeLine, escapeLines, print } from "./terminal.ts";

export const RAW_HELP = "print only bodies, each followed by a line break";

/** A body goes to a pipe byte for byte, and to a terminal with its control characters escaped. */
export function printMessage(label: string, message: ReceivedMessage, raw: boolean | undefined): Promise<void> {
  const reply = message.reply ? ` (reply to ${message.reply})` : "";
  const head = [
    `[${label}] ${message.subject}${reply}`,
    ...message.headers.map(([name, value]) => `${name}: ${value}`),
  ];
  const body = process.stdout.isTTY ? Buffer.from(escapeLines(Buffer.from(message.body).toString())) : message.body;
  const before = raw ? "" : `${head.map(escapeLine).join("\n")}\n`;
  return print(Buffer.concat([Buffer.from(before), body, Buffer.from(raw ? "\n" : "\n\n")]));
}
