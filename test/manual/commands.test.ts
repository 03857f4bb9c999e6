import type { Command } from "commander";
import { expect, test } from "vitest";
import { millraceProgram } from "../../broker/cli/program.ts";
import { withPlainFlags } from "../../broker/cli/serve.ts";
import { PAGES } from "./markdown.ts";

const PROGRAM = millraceProgram();
/** From the program's name, where a command can begin, to a comment or the next command. */
const INVOCATION = /(?:^|npx |-- |\| |=\S+ )millrace ((?:(?! [#|&>])[^\n;])+)/gm;

function invocationsIn(text: string): string[] {
  const plain = text.replace(/\\\n/g, " ").replace(/"[^"\n]*"|'[^'\n]*'/g, "TEXT");
  return [...plain.replace(/^ +/gm, "").matchAll(INVOCATION)].map(([, words]) => words);
}

/** The words that name no command or flag. */
function unknownWords(command: Command, words: string[]): string[] {
  const [first, ...rest] = words;
  if (command.commands.length > 0 && /^[a-z]/.test(first ?? "")) {
    return first.split(/\\?\|/).flatMap((name) => {
      const named = command.commands.find((each) => [each.name(), ...each.aliases()].includes(name));
      return named ? unknownWords(named, rest) : [name];
    });
  }
  const known = ["--help", ...command.options.flatMap((option) => [option.short, option.long])];
  const plain = command.name() === "serve" ? withPlainFlags(words) : words;
  const flags = plain.filter((word) => /^--?[a-z]/i.test(word)).map((word) => word.split("=")[0]);
  return flags.filter((flag) => !known.includes(flag));
}

test("every millrace command that a page shows exists, with its flags", () => {
  const shown = [...PAGES].flatMap(([page, nodes]) =>
    nodes
      .filter(({ type, lang }) => type === "inlineCode" || lang === "sh")
      .flatMap(({ value, position }) =>
        invocationsIn(value!).map((words) => ({
          place: `${page}:${position.start.line}`,
          unknown: unknownWords(PROGRAM, words.trim().split(/\s+/)),
        })),
      ),
  );
  expect(shown.length).toBeGreaterThan(50);
  expect(shown.filter(({ unknown }) => unknown.length > 0)).toEqual([]);
});
