import type { Stage, Workload } from "../stage.ts";
import { DeadLetters } from "./dead-letters.ts";

export const FEATURES = {
  "dead-letters": (stage) => new DeadLetters(stage),
} satisfies Record<string, (stage: Stage) => Workload>;

export type Feature = keyof typeof FEATURES;
export const FEATURE_NAMES = Object.keys(FEATURES) as Feature[];
