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

/** Rounded down to its largest unit, for a sentence. */
export function formatSpan(milliseconds: number): string {
  const nanos = milliseconds * 1e6;
  const [unit, length] = DURATION_UNITS.find(([, unitNanos]) => nanos >= 2 * unitNanos) ?? ["ms", 1e6];
  return `${Math.floor(nanos / length)}${unit}`;
}

/** A `millrace` command that can be pasted into a shell, whatever its words hold. */
export function formatCommand(...words: string[]): string {
  const quoted = words.map((word) => (/^[\w.:/=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  return ["millrace", ...quoted].join(" ");
}
