import { escapeLine } from "./terminal.ts";

/** Aligned columns without borders, so that `grep` and `awk` can read them. */
export async function formatTable(rows: readonly string[][]): Promise<string> {
  const { default: Table } = await import("cli-table3");
  const edges =
    "top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid";
  const table = new Table({
    chars: { ...Object.fromEntries(edges.split(" ").map((edge) => [edge, ""])), middle: "  " },
    style: { "padding-left": 0, "padding-right": 0, border: [], head: [] },
  });
  for (const row of rows) table.push(row.map(escapeLine));
  const lines = table.toString().split("\n");
  return lines.map((line) => `${line.trimEnd()}\n`).join("");
}
