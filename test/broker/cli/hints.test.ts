import { join } from "node:path";
import { expect, test } from "vitest";
import { hintsFor } from "../../../broker/cli/hints.ts";
import { readManifests } from "../../../crds/manifests.ts";
import { ANY_PORT, TestBroker } from "../../support/brokers.ts";
import { REPOSITORY } from "../../support/program.ts";

async function commandsFor(example: string, from: number): Promise<string[]> {
  const { config } = await TestBroker.prepare();
  const { desired } = await readManifests([join(REPOSITORY, "examples", example)]);
  const hints = hintsFor({ clientAddress: ANY_PORT, adminAddress: undefined }, config, desired.slice(from));
  return Array.from(hints.matchAll(/npx millrace (.*) --server/g), ([, command]) => command);
}

test("no hint publishes to a mirror, or pulls from a stream that has partitions", async () => {
  expect(await commandsFor("mirrors.yaml", 1)).toEqual(["stream info sales-archive"]);
  expect(await commandsFor("partitions.yaml", 0)).toEqual([
    "pub clicks.example.example hello --ack",
    "stream info clicks",
  ]);
});
