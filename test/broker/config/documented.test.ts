import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { OPTION_FLAGS } from "../../../broker/config/flags.ts";
import { OPTIONS } from "../../../broker/config/options.ts";
import { VARIABLES } from "../../../broker/config/variables.ts";

test("the manual has a row for each option, with its flag and its variable", () => {
  const manual = readFileSync(new URL("../../../docs/configuration.md", import.meta.url), "utf8");
  const rows = manual.split("\n").filter((line) => line.startsWith("| `"));
  const undocumented = Object.keys(OPTIONS).filter((option) => {
    const flags = OPTION_FLAGS.filter(({ path }) => path === option).map(({ names }) => `--${names[0]}`);
    const variables = [...VARIABLES].filter(([, path]) => path === option).map(([name]) => name);
    return !rows.some((row) => [option, ...flags, ...variables].every((name) => row.includes(`\`${name}\``)));
  });
  expect(undocumented).toEqual([]);
});
