import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { StartupError } from "../../../broker/model/errors.ts";
import { fuzzRuns } from "../../support/fuzzing.ts";
import { load, refusalOf } from "./load.ts";

const PLAIN = `port: 4333\nserver_tags: [a, b]\njetstream {\n  store_dir: /var/js\n}\n`;

test.each([
  ["equals signs and semicolons", `port = 4333; server_tags = [a, b]; jetstream = { store_dir = /var/js }`],
  ["no separators", `port 4333\nserver_tags [\n a\n b\n]\njetstream{store_dir /var/js}`],
  ["both quotes and trailing commas", `'port': 4333,\n"server_tags": ["a", 'b',],\njetstream {store_dir: "/var/js",}`],
  ["comments", `# one\nport: 4333 # two\nserver_tags: [a, // three\n b]\njetstream { store_dir: /var/js } // four`],
  ["JSON", JSON.stringify({ port: 4333, server_tags: ["a", "b"], jetstream: { store_dir: "/var/js" } }, null, 2)],
  ["capitals and other spellings", `PORT: 4333\nServer_Tags: [A, B]\nJetStream { StoreDir: /var/js }`],
  ["a byte order mark and Windows line ends", `\ufeff${PLAIN.replaceAll("\n", "\r\n")}`],
])("a config means the same with %s", async (_style, text) => {
  const loaded = await load(text);
  expect(loaded.broker).toMatchObject({ clients: { listen: { port: 4333 } }, streams: { directory: "/var/js" } });
  expect(loaded).toEqual(await load(PLAIN));
});

test.each([
  ["007", "007"],
  ["p@ss:w#rd/", "p@ss:w#rd/"],
  ["pa$word", "pa$word"],
  ['"$HOME and # more"', "$HOME and # more"],
  [String.raw`"a\t\"\\\xc3\xa9\u00e9"`, 'a\t"\\éé'],
  [String.raw`'C:\new'`, String.raw`C:\new`],
  ["(\ntwo\nlines\n)", "\ntwo\nlines\n"],
])("the value %j is the text %j", async (written, token) => {
  expect((await load(`authorization {\ntoken: ${written}\n}`)).broker.clients.credentials).toEqual({ token });
});

describe("a variable", () => {
  test("comes from the nearest block above, before the environment", async () => {
    const text = `NAME: outer\nserver_name: $NAME\ncluster { NAME: inner, name: $NAME, port: $PORT }`;
    const { broker, warnings } = await load({ files: { "js.conf": text }, environment: { NAME: "env", PORT: "6333" } });
    expect(broker).toMatchObject({ serverName: "outer", cluster: { name: "inner", listen: { port: 6333 } } });
    expect(warnings).toEqual([]);
  });

  test("from the environment may hold a list", async () => {
    const { broker } = await load({ files: { "js.conf": "server_tags: $TAGS" }, environment: { TAGS: "[a, b]" } });
    expect(broker.tags).toEqual(["a", "b"]);
  });

  test("that refers to itself, or doubles at every step, is refused", async () => {
    const circular = { files: { "js.conf": "server_name: $LOOP" }, environment: { LOOP: "$LOOP" } };
    expect(await refusalOf(circular)).toContain("nests deeper than 32 levels");
    const doubling = Array.from({ length: 40 }, (_, step) => `v${step + 1}: [$v${step}, $v${step}]`);
    expect(await refusalOf(["v0: a", ...doubling].join("\n"))).toContain("larger than 1 MiB");
  });
});

describe("an include", () => {
  test("is relative to the file that names it, works inside a block and shares variables", async () => {
    const { broker } = await load({
      files: {
        "js.conf": `include ./parts/ports.conf\nauthorization { include "parts/login.conf" }\nport: $PORT`,
        "parts/ports.conf": "PORT: 4333",
        "parts/login.conf": "user: app\ninclude 'password.conf'",
        "parts/password.conf": "password: secret",
      },
    });
    expect(broker.clients).toMatchObject({ listen: { port: 4333 }, credentials: { user: "app", password: "secret" } });
  });

  test.each([
    ["\n\nport: many", "part.conf:3: port must be a port"],
    ["include js.conf", "part.conf:1: js.conf includes itself."],
    ["\ninclude gone.conf", "part.conf:2: cannot read gone.conf (ENOENT"],
  ])("of %j is refused with its own file and line", async (part, sentence) => {
    expect(await refusalOf({ files: { "js.conf": "include part.conf", "part.conf": part } })).toContain(sentence);
  });
});

test.each([
  ["port: 1\njetstream {\n  domain: a\n", "js.conf:4: Parse error: a } is missing for what opens on line 2."],
  ['\nserver_name: "open\nport: 1', 'js.conf:2: Parse error: the " here is never closed.'],
  ["server_name: two words", "js.conf:1: Parse error: expected a new line or a comma after the value"],
  ["port:\nhost: a", "js.conf:1: Parse error: expected a value."],
  [String.raw`store_dir: "C:\data"`, "js.conf:1: Parse error: unknown escape after a backslash"],
  ['{"port": null}', "js.conf:1: Parse error: null is not a value"],
  ["\nport: $NOWHERE", "js.conf:2: $NOWHERE is neither set above nor in the environment."],
  [`a: ${"[".repeat(100)}`, "js.conf:1: the config nests deeper than 32 levels."],
])("%j is refused with its line", async (text, sentence) => {
  expect(await refusalOf(text)).toContain(sentence);
});

test("a file in another encoding is refused as such", async () => {
  const files = { "js.conf": Buffer.from(`\ufeff${PLAIN}`, "utf16le") };
  expect(await refusalOf({ files })).toBe("js.conf is not UTF-8 text; save it as UTF-8.");
});

test("any text is either read or refused in a sentence that names the file", async () => {
  const pieces = `{|}|[|]|(|)|:|=|,|;|#|'|"|\\|$| |\n|port|jetstream|cluster|routes|mappings|1|a|-1`.split("|");
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((chosen) => chosen.join(""));
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      const [outcome] = await Promise.allSettled([load(text)]);
      if (outcome.status === "fulfilled") return true;
      return outcome.reason instanceof StartupError && /^js\.conf:\d+: /.test(outcome.reason.message);
    }),
    fuzzRuns(300),
  );
});
