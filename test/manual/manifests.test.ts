import { join } from "node:path";
import { expect, test } from "vitest";
import { readManifests } from "../../crds/manifests.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { blocksIn, FILES, read } from "./markdown.ts";
import { admitted } from "./resources.ts";

const examples = FILES.filter((path) => /^examples\/[^/]+\.yaml$/.test(path));
const manifests = [...blocksIn("yaml"), ...examples.map((place) => ({ place, text: read(place) }))].filter(({ text }) =>
  /^\s*(- )?(apiVersion: millrace|spec:)/m.test(text),
);

/** The pages leave it to the reader to make the Secret that a remote names. */
function secretsFor(text: string): string[] {
  const names = [...text.matchAll(/remote:[^#]*?secretName: ([\w-]+)/g)].map(([, name]) => name);
  return [...new Set(text.includes("kind: Secret") ? [] : names)].map((name) =>
    JSON.stringify({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, labels: { "millrace.dev/remote": "true" } },
      stringData: { NATS_TOKEN: "token" },
    }),
  );
}

/** The reader also applies the brokers' rules, but it refuses tenants, which need the operator. */
async function check(file: string): Promise<void> {
  const resources = await admitted(file);
  if (resources.every(({ kind, spec }) => kind !== "Account" && !spec.account)) await readManifests([file]);
}

test("the manual and the examples both have manifests", () => {
  const places = manifests.map(({ place }) => place.split("/")[0]);
  expect(places).toEqual(expect.arrayContaining(["docs", "examples"]));
});

test.for(manifests)("the manifest at $place is whole and valid", async ({ text }) => {
  const directory = await scratchDirectory({ "shown.yaml": [text, ...secretsFor(text)].join("\n---\n") });
  await expect(check(join(directory, "shown.yaml"))).resolves.toBeUndefined();
});
