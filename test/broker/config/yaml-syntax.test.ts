import { expect, test } from "vitest";
import { load, refusalOf } from "./load.ts";

const yaml = (text: string) => ({ files: { "broker.yaml": text } });

test("YAML has the keys of nats-server's syntax, and keeps text as it is written", async () => {
  const loaded = await load(
    yaml(`
name: &name east
server_name: *name
max_payload: 2MB
authorization: { user: on, password: 0070 }
cluster:
  name: *name
  port: 6222
  secret: shared
  routes:
    - nats://a:6222
`),
  );
  expect(loaded.broker.clients.credentials).toEqual({ user: "on", password: "0070" });
  expect(loaded).toEqual(
    await load(`
      server_name: east, max_payload: 2MB
      authorization { user: on, password: 0070 }
      cluster { name: east, port: 6222, secret: shared, routes: [nats://a:6222] }`),
  );
});

test.each([
  ["jetstream:\n  max_mem: lots", 'broker.yaml:2: max_mem must be a size such as 512KB or 10Gi, not "lots".'],
  ["authorization:\n  token:", "broker.yaml:2: token has no value."],
  ["jetstream:\n\tdomain: a", "broker.yaml:2: Parse error: Tabs are not allowed"],
  ["port: 1\n---\nport: 2", "broker.yaml:3: a config is one document, and this is a second."],
  ["- port: 1", "broker.yaml:1: expected keys with values"],
  ["port: *other", "broker.yaml:1: port uses *other, which is not set above."],
  [`a: ${"[".repeat(100)}`, "broker.yaml:1: the config nests deeper than 32 levels."],
])("%j is refused with its line", async (text, sentence) => {
  expect(await refusalOf(yaml(text))).toContain(sentence);
});

test("aliases that double at every step are refused", async () => {
  const doubling = Array.from({ length: 40 }, (_, step) => `v${step + 1}: &v${step + 1} [*v${step}, *v${step}]`);
  expect(await refusalOf(yaml(["v0: &v0 a", ...doubling].join("\n")))).toContain("larger than 1 MiB");
});
