import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { loadConfig } from "../../../broker/config/load-config.ts";
import { OPTIONS } from "../../../broker/config/options.ts";
import { StartupError } from "../../../broker/model/errors.ts";
import { checkConfig } from "../../../broker/server/check-config.ts";
import { fuzzRuns, mutated } from "../../support/fuzzing.ts";
import { scratchDirectory } from "../../support/scratch.ts";

const CONF = `SIZE = 1KB # a variable
listen: "[::1]:4222", max_payload: $SIZE, ping_interval: 1m30s
authorization { include ./login.conf }
mappings { "a.*": "b.{{partition(2,1)}}.$1", c: [{ destination: d, weight: 30% }] }
cluster { port: 6222; routes = [nats://b1:6222, 'b2:6222'] }
jetstream: { "store_dir": "/js\\x41", max_file_store: 1.5GiB }
`;

const YAML = `listen: "[::1]:4222"
max_payload: &size 1KB # an anchor
max_pending: *size
mappings: { "a.*": "b.{{wildcard(1)}}", c: [{ destination: d, weight: 30% }] }
cluster:
  port: 6222
  routes:
    - nats://b1:6222
`;

const WORDS = [
  ...`{ } [ ] ( ) : = , ; # // ' " \\ \\x $ & * ! | > - ? % --- <<: include __proto__ 1e999`.split(" "),
  "\n",
  " ",
];

const VALUES = [
  ...`-1 0 1 65536 1e999 0x10 0.0001 99999999999999999999 1KB 1s 99y true "" " " : :: [::] a:b:c nats:// %`.split(" "),
  ...["[]", "{}", "[[]]", "[{}]", "{a:[{}]}", "{constructor:1}", '{">":"{{split(9,x)}}"}', "$HOME", "$MISSING"],
];

const NAMES_ITS_PLACE = /\.(conf|yaml)(:\d+: |.* UTF-8)/;

/** Whether each text was accepted. A refusal must name the file and the line. */
async function loadEach(name: string, texts: fc.Arbitrary<Buffer | string>): Promise<Set<boolean>> {
  const directory = await scratchDirectory({ "login.conf": "user: a, password: b" });
  const file = join(directory, name);
  const sources = {
    defaults: { jetStream: true, storeDirectory: "data" },
    file,
    envFiles: [],
    environment: {},
    flags: [],
  };
  const outcomes = new Set<boolean>();
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      await writeFile(file, text);
      try {
        checkConfig((await loadConfig(sources)).broker);
        outcomes.add(true);
      } catch (error) {
        if (!(error instanceof StartupError && NAMES_ITS_PLACE.test(error.message))) throw error;
        outcomes.add(false);
      }
    }),
    fuzzRuns(300),
  );
  return outcomes;
}

test.each([
  ["js.conf", CONF],
  ["js.yaml", YAML],
])("a damaged %s is either read or refused by file and line", async (name, text) => {
  expect(await loadEach(name, mutated(fc.constant(Buffer.from(text)), WORDS))).toEqual(new Set([true, false]));
});

test("so is any value for any option", async () => {
  const setting = fc.tuple(fc.constantFrom(...Object.keys(OPTIONS)), fc.constantFrom(...VALUES));
  const lines = setting.map(([path, value]) =>
    path.split(".").reduceRight((inner, key) => `{ ${key}: ${inner} }`, value),
  );
  expect(await loadEach("js.conf", lines)).toEqual(new Set([true, false]));
});
