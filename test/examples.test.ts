import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MAY_DIAL } from "./remote/sites.ts";
import { startTestBroker } from "./support/brokers.ts";
import { Child } from "./support/processes.ts";
import { REPOSITORY } from "./support/program.ts";

const DIRECTORY = join(REPOSITORY, "examples/features");

test.for(readdirSync(DIRECTORY))("the example %s prints what it says", async (name) => {
  const source = readFileSync(join(DIRECTORY, name), "utf8");
  const [, promised] = source.split("\n// Output:\n");
  const broker = await startTestBroker({ ...MAY_DIAL, amqp: {} });
  const env: NodeJS.ProcessEnv = { NATS_URL: broker.url, AMQP_URL: broker.amqpUrl };
  if (source.includes("REMOTE_URL")) env.REMOTE_URL = (await startTestBroker(MAY_DIAL)).url;

  const outcome = await new Child([process.execPath, join(DIRECTORY, name)], { env }).ended;

  expect(outcome).toEqual({ code: 0, stdout: promised.replace(/^\/\/ ?/gm, ""), stderr: "" });
});
