import { InvalidArgumentError } from "commander";
import type { Header } from "../client/headers.ts";
import { CommandError } from "./command-error.ts";
import { remark } from "./terminal.ts";

export const HEADER_FLAG = ["-H, --header <name:value>", "add a header; repeatable", addHeader] as const;
export const BODY_HELP = "read from standard input when left out";

export interface HeaderFlag {
  header?: Header[];
}

function addHeader(text: string, earlier: Header[] = []): Header[] {
  const colon = text.indexOf(":");
  if (colon < 1) throw new InvalidArgumentError("It must be NAME:VALUE.");
  return [...earlier, [text.slice(0, colon), text.slice(colon + 1).trim()]];
}

/** The argument if there is one, or else standard input. */
export async function readBody(argument: string | undefined, limitBytes: number): Promise<Buffer> {
  if (argument !== undefined) return Buffer.from(argument);
  if (process.stdin.isTTY) process.stderr.write("Type the body, then Ctrl-D.\n");
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    length += chunk.length;
    if (length > limitBytes)
      throw new CommandError(`The input is larger than the broker's max_payload, ${limitBytes}.`);
    chunks.push(chunk);
  }
  if (length === 0) remark("The input is empty, and so is the body. With kubectl exec, pass -i.");
  return Buffer.concat(chunks);
}
