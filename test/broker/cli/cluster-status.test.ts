import { expect, test } from "vitest";
import { ADMIN_TOKEN, eventually, startTestCluster } from "../../support/brokers.ts";
import { commandsFor, run } from "./in-process.ts";

test("a client and the holder of the token both see a broker go away, and the latter a lost quorum", async () => {
  const { brokers } = await startTestCluster();
  const { millrace, succeed, json } = commandsFor(brokers[0].url);
  const admin = `cluster status --admin ${brokers[2].adminUrl},${brokers[0].adminUrl}`;
  const asAdmin = `${admin} --admin-token ${ADMIN_TOKEN}`;
  await succeed("stream add S --replicas 3");
  await eventually(async () => {
    for (const report of [await json("cluster status"), await json(asAdmin)]) {
      expect(report).toMatchObject({ healthy: true, brokers: Array(3).fill({ online: true, replicas: 1 }) });
    }
  });
  expect((await millrace("cluster status")).stderr).toContain("MILLRACE_ADMIN_TOKEN");
  expect(await succeed(asAdmin)).toMatch(/^b\d +online +1 +\d +leader/m);
  expect((await run(`${admin} --admin-token wrong`)).failure).toContain("token is missing or wrong");

  await brokers[2].stop();
  await eventually(async () => {
    for (const { healthy, problems } of [await json("cluster status"), await json(asAdmin)]) {
      expect([healthy, problems]).toEqual([false, ["Offline: b2.", expect.stringMatching(/away or behind.*\bS\b/)]]);
    }
  });
  await brokers[1].stop();
  await eventually(async () =>
    expect(await succeed(`${asAdmin} --timeout 500ms`)).toMatch(
      /not healthy[^]*The catalog has no leader[^]*Offline: b\d, b\d/,
    ),
  );
});
