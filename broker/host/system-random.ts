import { randomBytes } from "node:crypto";
import type { Random } from "./host.ts";

export const systemRandom: Random = {
  fraction: () => Math.random(),
  id: () => randomBytes(12).toString("hex"),
};
