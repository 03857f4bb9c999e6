import type { Argument, Command, Option } from "commander";
import { clientCommand } from "../../../broker/cli/client-options.ts";

const CONNECTION = clientCommand("").options;

/** Every command with its arguments and flags, as Markdown. */
export function referenceOf(program: Command): string {
  const index = program.commands.map((command) => [
    `[${code(command.name())}](#${command.name()})`,
    sentence(command.description()),
  ]);
  return [
    "# Commands",
    "<!-- Generated from broker/cli/ by test/broker/cli/generated.test.ts. -->",
    "[Command line](cli.md) is the guide to these. Each also has `--help`, and `millrace --version` prints the version.",
    table(["Command", "What it does"], index),
    "## Connection flags",
    "For every command that talks to a broker. They may also stand before the command's name.",
    table(
      ["Flag", "Meaning"],
      CONNECTION.map((option) => optionRow(option, clientCommand(""))),
    ),
    ...program.commands.flatMap((command) => sectionsOf(command, [])),
  ].join("\n\n");
}

function sectionsOf(command: Command, above: string[]): string[] {
  const path = [...above, command.name()];
  const heading = `${"#".repeat(path.length + 1)} ${path.join(" ")}`;
  const aliases = command.aliases().length > 0 ? ` Also written ${command.aliases().map(code).join(", ")}.` : "";
  const about = `${sentence(command.description())}.${aliases}`;
  if (command.commands.length > 0)
    return [heading, about, ...command.commands.flatMap((each) => sectionsOf(each, path))];

  const { options, registeredArguments: operands } = command;
  const isShared = (option: Option) =>
    CONNECTION.some(({ flags, description }) => flags === option.flags && description === option.description);
  const connects = options.filter(isShared).length === CONNECTION.length;
  const rows = [
    ...operands.filter(({ description }) => description).map((each) => [code(operand(each)), meaningOf(each)]),
    ...options
      .filter((option) => !option.hidden && !(connects && isShared(option)))
      .map((each) => optionRow(each, command)),
  ];
  return [
    heading,
    `\`\`\`\n${["millrace", ...path, ...operands.map(operand)].join(" ")}\n\`\`\``,
    about + (connects ? " Takes the [connection flags](#connection-flags)." : ""),
    ...(rows.length > 0 ? [table(["Argument or flag", "Meaning"], rows)] : []),
  ];
}

function operand(argument: Argument): string {
  const name = argument.name() + (argument.variadic ? "..." : "");
  return argument.required ? `<${name}>` : `[${name}]`;
}

function optionRow(option: Option, command: Command): string[] {
  const isNegatable = command.options.some(
    (other) => other.hidden && other.negate && other.attributeName() === option.attributeName(),
  );
  const facts = [
    ...(option.mandatory ? ["required"] : []),
    ...(option.envVar ? [`variable: ${code(option.envVar)}`] : []),
  ];
  const term = command.createHelp().optionTerm(option);
  return [code(isNegatable ? term.replace("--", "--[no-]") : term), meaningOf(option, facts)];
}

function meaningOf(
  { description, argChoices, defaultValue, defaultValueDescription }: Option | Argument,
  more: string[] = [],
) {
  const fallback = defaultValueDescription ?? String(defaultValue ?? "");
  const facts = [
    ...(argChoices ? [`one of ${argChoices.map(code).join(", ")}`] : []),
    ...(fallback ? [`default: ${code(fallback)}`] : []),
    ...more,
  ];
  return text(description) + (facts.length > 0 ? ` (${facts.join("; ")})` : "");
}

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

function sentence(description: string): string {
  return text(description).replace(/^./, (first) => first.toUpperCase());
}

function text(plain: string): string {
  return plain.replace(/(?<![\w-])--[a-z][\w-]*|[*<>]/g, (found) => (found.length > 1 ? code(found) : `\\${found}`));
}

function code(plain: string): string {
  return `\`${plain}\``;
}
