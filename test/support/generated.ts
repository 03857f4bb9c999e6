import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import { expect } from "vitest";
import { REPOSITORY } from "./program.ts";

/** The file in the repository is this text, formatted. Vitest's `--update` makes it so. */
export async function expectFile(path: string, text: string): Promise<void> {
  const filepath = join(REPOSITORY, path);
  await expect(await format(text, { ...(await resolveConfig(filepath)), filepath })).toMatchFileSnapshot(filepath);
}

/** As `expectFile`, for what follows a mark in a page whose beginning is written by hand. */
export async function expectAfterMark(path: string, mark: string, sections: readonly string[]): Promise<void> {
  const [introduction] = (await readFile(join(REPOSITORY, path), "utf8")).split(mark);
  await expectFile(path, [introduction + mark, ...sections].join("\n\n"));
}
