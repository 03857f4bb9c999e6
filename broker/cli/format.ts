import type { Table as CliTable } from "cli-table3";
import { formatCount } from "../model/format.ts";
import { escapeLine } from "../model/safe-text.ts";

/** The library's time grows with the square of a table's rows, so a long one is made of several. */
const ROWS_AT_ONCE = 100;

/** Aligned columns without borders, so that `grep` and `awk` can read them. */
export async function formatTable(rows: readonly string[][]): Promise<string> {
  const { default: Table } = await import("cli-table3");
  const edges =
    "top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid";
  const chars = { ...Object.fromEntries(edges.split(" ").map((edge) => [edge, ""])), middle: "  " };
  const parts: CliTable[] = [];
  const widths: number[] = [];
  for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) {
    const part = new Table({ chars, style: { "padding-left": 0, "padding-right": 0, border: [], head: [] } });
    part.push(...rows.slice(start, start + ROWS_AT_ONCE).map((row) => row.map(escapeLine)));
    // Drawing is what measures the columns.
    part.toString();
    part.options.colWidths.forEach((width, column) => (widths[column] = Math.max(widths[column] ?? 0, width ?? 0)));
    part.options.colWidths = widths;
    parts.push(part);
  }
  const lines = parts.flatMap((part) => part.toString().split("\n"));
  return lines.map((line) => `${line.trimEnd()}\n`).join("");
}

/** For a noun whose plural ends in s. */
export function formatAmount(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
