import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import { expect } from "vitest";
import { REPOSITORY } from "./program.ts";

/** The file in the repository is this text, formatted. Vitest's `--update` makes it so. */
export async function expectFile(path: string, text: string): Promise<void> {
  const filepath = join(REPOSITORY, path);
  await expect(await format(text, { ...(await resolveConfig(filepath)), filepath })).toMatchFileSnapshot(filepath);
}
