import type { ReceivedMessage } from "../client/client.ts";
import { escapeLine } from "../model/safe-text.ts";
import { print, printable } from "./terminal.ts";

export const RAW_FLAG = ["-r, --raw", "print only bodies, each followed by a line break"] as const;

export function printMessage(label: string, message: ReceivedMessage, raw: boolean | undefined): Promise<void> {
  const reply = message.reply ? ` (reply to ${message.reply})` : "";
  const head = [
    `[${label}] ${message.subject}${reply}`,
    ...message.headers.map(([name, value]) => `${name}: ${value}`),
  ];
  const before = raw ? "" : `${head.map(escapeLine).join("\n")}\n`;
  return print(Buffer.concat([Buffer.from(before), printable(message.body), Buffer.from(raw ? "\n" : "\n\n")]));
}
