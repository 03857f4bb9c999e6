import { statfs } from "node:fs/promises";
import { formatBytes } from "../../../broker/model/format.ts";
import { BROKERS } from "./brokers.ts";
import { CONSUMERS } from "./consumers.ts";
import type { Outcome } from "./findings.ts";
import { CONNECTIONS, SUBJECTS } from "./memory.ts";
import { MESSAGES } from "./messages.ts";
import { SATURATION } from "./saturation.ts";
import { STREAMS } from "./streams.ts";
import { Lab, type Conditions, type Study } from "./study.ts";

/** A broker's streams may fill this much of what is free. */
const USABLE_SHARE = 0.75;

export const STUDIES: readonly Study[] = [MESSAGES, SUBJECTS, CONSUMERS, STREAMS, CONNECTIONS, BROKERS, SATURATION];

export async function checkDiskSpace(directory: string, studies: readonly Study[], quick: boolean): Promise<void> {
  const { bavail, bsize } = await statfs(directory);
  for (const study of studies) {
    const needed = study.diskBytes(Math.max(...(quick ? study.quickSizes : study.sizes))) / USABLE_SHARE;
    if (needed <= bavail * bsize) continue;
    const figures = `needs ${formatBytes(needed)} free, and ${directory} has ${formatBytes(bavail * bsize)}`;
    throw new Error(`The study "${study.id}" ${figures}. Choose another place with --directory.`);
  }
}

export async function runStudy(study: Study, sizes: readonly number[], conditions: Conditions): Promise<Outcome> {
  const { id, unit } = study;
  try {
    return { id, unit, sizes, findings: await study.run(new Lab(conditions), sizes) };
  } catch (error) {
    return { id, unit, sizes, findings: [], failure: (error as Error).message };
  }
}
