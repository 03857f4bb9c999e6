import { escapeLine } from "./terminal.ts";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const DURATION_UNITS = [
  ["d", 86_400e9],
  ["h", 3600e9],
  ["m", 60e9],
  ["s", 1e9],
  ["ms", 1e6],
] as const;

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${BYTE_UNITS[power]}`;
}

/** In the largest unit that leaves no fraction. */
export function formatDuration(nanos: number): string {
  const [unit, length] = DURATION_UNITS.find(([, unitNanos]) => nanos % unitNanos === 0) ?? ["ns", 1];
  return `${nanos / length}${unit}`;
}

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
