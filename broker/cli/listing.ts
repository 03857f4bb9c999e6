import { Option, type Command } from "commander";
import { formatTable } from "./format.ts";
import { JSON_FLAG, print, printJson, printLine, printLines, type JsonFlag } from "./terminal.ts";

/** Each heading with what gives its cell. The first is the name. */
export type Columns<Item> = Record<string, (item: Item) => string>;

export interface ListFlags extends JsonFlag {
  names?: boolean;
}

export function listing(command: Command): Command {
  const names = new Option("-n, --names", "print only the names, one on a line").conflicts("json");
  return command
    .aliases(["list", "l"])
    .addOption(names)
    .option(...JSON_FLAG);
}

export async function printList<Item>(
  items: readonly Item[],
  columns: Columns<Item>,
  whenEmpty: string,
  flags: ListFlags,
): Promise<void> {
  if (flags.json) return printJson(items);
  const cells = Object.values(columns);
  if (flags.names) return printLines(items.map(cells[0]));
  if (items.length === 0) return printLine(whenEmpty);
  return print(await formatTable([Object.keys(columns), ...items.map((item) => cells.map((cell) => cell(item)))]));
}

export async function printInfo<Info>(
  info: Info,
  describe: (info: Info) => string[][],
  flags: JsonFlag,
): Promise<void> {
  return flags.json ? printJson(info) : print(await formatTable(describe(info)));
}
