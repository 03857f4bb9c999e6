// After a change to an option, `npx vitest run test/broker/config/generated --update` writes the reference again.
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { MILLRACE } from "../../../broker/cli/persona.ts";
import { OPTION_FLAGS } from "../../../broker/config/flags.ts";
import { loadConfig, type LoadedConfig } from "../../../broker/config/load-config.ts";
import { OPTION_NOTES, type OptionNote } from "../../../broker/config/option-notes.ts";
import { OPTIONS } from "../../../broker/config/options.ts";
import { ConfigError } from "../../../broker/config/value.ts";
import { VARIABLES } from "../../../broker/config/variables.ts";
import { checkReloadable } from "../../../broker/server/check-config.ts";
import { expectAfterMark } from "../../support/generated.ts";

const MARK = "<!-- The rest is generated from broker/config by test/broker/config/generated.test.ts. -->";
const NOTES = Object.values(OPTION_NOTES).flatMap((section) => Object.entries(section));

function rowOf([option, note]: [string, OptionNote]): string {
  const flags = OPTION_FLAGS.filter(({ path }) => path === option).flatMap(({ names: [long, short] }) =>
    short?.length <= 2 ? [`-${short}`, `--${long}`] : [`--${long}`],
  );
  const variables = [...VARIABLES].filter(([, path]) => path === option).map(([name]) => `MILLRACE_${name}`);
  const names = [[option], flags, variables].map((each) => each.map((name) => `\`${name}\``).join(", "));
  return `| ${[...names, note.default, note.reloads === true ? "yes" : note.reloads, note.meaning].join(" | ")} |`;
}

/** With every listener open, so that each option has an effect. */
function loadWith(options: Record<string, string> = {}): Promise<LoadedConfig> {
  const listeners = { http_port: "1", "websocket.port": "2", "amqp.port": "3", "cluster.port": "4" };
  const given = Object.entries({ ...listeners, "websocket.no_tls": "true", ...options });
  const flags = given.map(([path, text]) => ({ flag: { names: [path] as const, path }, text }));
  return loadConfig({ defaults: MILLRACE.defaults, file: undefined, envFiles: [], environment: {}, flags });
}

/** An option that is off may be false or unset. */
function settingsOf({ broker, process }: LoadedConfig): unknown {
  return JSON.parse(JSON.stringify({ broker, process }, (_, value) => (value === false ? undefined : value)));
}

test("every option has one note", () => {
  expect(NOTES.map(([option]) => option).sort()).toEqual(Object.keys(OPTIONS).sort());
});

test("the reference of the options is current", async () => {
  const head = ["| Option | Flag | Variable | Default | Reload | Meaning |", "| - | - | - | - | - | - |"];
  const sections = Object.entries(OPTION_NOTES).map(([title, notes]) =>
    [`### ${title}\n`, ...head, ...Object.entries(notes).map(rowOf)].join("\n"),
  );
  await expectAfterMark("docs/configuration.md", MARK, sections);
});

test("giving an option its documented default changes nothing", async () => {
  const unset = settingsOf(await loadWith());
  for (const [option, note] of NOTES) {
    const [, value] = /^`(.+)`$/.exec(note.default ?? "") ?? [];
    if (!value) continue;
    expect(settingsOf(await loadWith({ [option]: value })), option).toEqual(unset);
  }
});

test("a reload takes the options that it is documented to, and no others", async () => {
  const values = [
    "77",
    "true",
    "false",
    "3MB",
    "99MB",
    "error",
    "json",
    "all",
    "h:77",
    "nats://h:77",
    "https://h",
    "h",
  ];
  const running = await loadWith();
  const tried: { option: string; documented: boolean; real: boolean }[] = [];
  for (const [option, note] of NOTES) {
    let wanted: LoadedConfig | undefined;
    for (const value of values) {
      const loaded = await loadWith({ [option]: value }).catch((error) => {
        if (!(error instanceof ConfigError)) throw error;
        return running;
      });
      if (!isDeepStrictEqual(settingsOf(loaded), settingsOf(running))) wanted ??= loaded;
    }
    if (wanted) tried.push({ option, documented: note.reloads === true, real: reloads(running, wanted) });
  }
  expect(tried.filter(({ documented, real }) => documented !== real)).toEqual([]);
  // The others take a block, a file or a second option.
  expect(tried.length).toBeGreaterThan(NOTES.length / 2);
});

function reloads(running: LoadedConfig, wanted: LoadedConfig): boolean {
  try {
    checkReloadable(running.broker, wanted.broker);
    return isDeepStrictEqual(running.process, wanted.process);
  } catch {
    return false;
  }
}
