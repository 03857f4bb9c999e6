import type { Stage, Workload } from "../stage.ts";
import { Copies } from "./copies.ts";
import { DeadLetters } from "./dead-letters.ts";
import { HeldBack } from "./held-back.ts";
import { Partitions } from "./partitions.ts";
import { Schedules } from "./schedules.ts";

export const FEATURES = {
  "dead-letters": (stage) => new DeadLetters(stage),
  mirrors: (stage) => new Copies(stage, "mirror"),
  sources: (stage) => new Copies(stage, "sources"),
  schedules: (stage) => new Schedules(stage),
  delays: (stage) => new HeldBack(stage, { ordered: false }),
  order: (stage) => new HeldBack(stage, { ordered: true }),
  partitions: (stage) => new Partitions(stage),
} satisfies Record<string, (stage: Stage) => Workload>;

export type Feature = keyof typeof FEATURES;
export const FEATURE_NAMES = Object.keys(FEATURES) as Feature[];
