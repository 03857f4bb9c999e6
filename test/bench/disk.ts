import { randomBytes } from "node:crypto";
import { closeSync, fdatasyncSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Meter, type Bounds } from "../../broker/bench/meter.ts";
import type { Traffic } from "../../broker/bench/workload.ts";
import type { Measurement } from "./site.ts";

/** Appends a whole window of bodies and syncs it, over and over. The replicas share the disk, so each has a copy. */
export function measureDisk(directory: string, traffic: Traffic, copies: number, bounds: Bounds): Measurement {
  const path = join(directory, "disk-rate");
  const window = randomBytes(traffic.bodyBytes * traffic.inFlight * copies);
  const meter = new Meter(bounds);
  const file = openSync(path, "w");
  try {
    meter.start();
    while (!meter.isOver) {
      const startMs = performance.now();
      writeFileSync(file, window);
      fdatasyncSync(file);
      meter.sample(performance.now() - startMs);
      meter.add(traffic.inFlight);
    }
  } finally {
    closeSync(file);
    rmSync(path);
  }
  return { ...meter.finish(), serverMicrosPerMessage: NaN, peakBytes: NaN };
}
