import { fileURLToPath } from "node:url";
import { inject, type ProvidedContext } from "vitest";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));

export type Program = ProvidedContext["program"];

/** What `compile.ts` has built for this run. */
export function builtProgram(): Program {
  return inject("program");
}
