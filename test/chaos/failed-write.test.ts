import { jetstream } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { builtProgram } from "../support/program.ts";
import { connectTo, managerOf, startServers, untilItWorks } from "./clients.ts";

const BODY = Buffer.alloc(100_000, "x");
const program = builtProgram();

test("a broker whose write fails stops, and comes back with all that it acknowledged", async () => {
  // The limit on a file's size, in blocks, makes a write stop short and then fail.
  const limited = ["sh", "-c", 'ulimit -f "$FILE_BLOCKS" && exec "$@"', "sh", program.millrace, "serve"];
  const env = { FILE_BLOCKS: "2048" };
  const servers = await startServers(limited, 1, { env });
  const connection = await connectTo(servers);
  const manager = await managerOf(connection);
  await manager.streams.add({ name: "A" });

  const client = jetstream(connection, { timeout: 60_000 });
  const { ended } = servers.all[0].child;
  let acknowledged = 0;
  const stored = () => Promise.race([client.publish("A", BODY).catch(() => undefined), ended.then(() => undefined)]);
  while (acknowledged < 100 && (await stored())) acknowledged++;
  expect(acknowledged).toBeGreaterThan(0);
  expect(acknowledged).toBeLessThan(100);
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("EFBIG") });

  env.FILE_BLOCKS = "unlimited";
  await servers.startAll();
  expect((await untilItWorks(() => manager.streams.info("A"))).state.messages).toBe(acknowledged);
  expect((await manager.streams.getMessage("A", { seq: acknowledged }))?.string()).toBe(BODY.toString());
  expect((await client.publish("A", BODY)).seq).toBe(acknowledged + 1);
});
