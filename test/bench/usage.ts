// What /proc tells of a process. Elsewhere than on Linux, every figure is NaN.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Server } from "../support/processes.ts";

/** The unit of the times in /proc, which is the same on every Linux. */
const CLOCK_TICK_MS = 10;
export const MIB = 2 ** 20;

function read({ child }: Server, file: string): string {
  const path = `/proc/${child.pid}/${file}`;
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

function field(server: Server, file: string, name: string): number {
  return Number(RegExp(`^${name}:\\s*(\\d+)`, "m").exec(read(server, file))?.[1]);
}

export function cpuMs(server: Server): number {
  const stat = read(server, "stat");
  const fields = stat.slice(stat.lastIndexOf(")")).split(" ");
  return (Number(fields[12]) + Number(fields[13])) * CLOCK_TICK_MS;
}

export function peakBytes(server: Server): number {
  return field(server, "status", "VmHWM") * 1024;
}

/** Lowers the peak to what is resident now. */
export function resetPeak({ child }: Server): void {
  const path = `/proc/${child.pid}/clear_refs`;
  if (existsSync(path)) writeFileSync(path, "5");
}

export function diskWriteBytes(server: Server): number {
  return field(server, "io", "write_bytes");
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
