import { expect, test } from "vitest";
import { ADMIN_TOKEN, eventually, startTestCluster } from "../../support/brokers.ts";
import { startConfigured } from "../auth/configured.ts";
import { commandsFor, run } from "./in-process.ts";

test("a client and the holder of the token both see a broker go away, and a lost quorum", async () => {
  const { brokers } = await startTestCluster();
  const { millrace, succeed, json } = commandsFor(brokers[0].url);
  const admin = `cluster status --admin ${brokers[2].adminUrl},${brokers[0].adminUrl}`;
  const asAdmin = `${admin} --admin-token ${ADMIN_TOKEN}`;
  await succeed("stream add S --replicas 3");
  await succeed("consumer add S c");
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
  await eventually(async () => {
    for (const command of ["cluster status", `${asAdmin} --timeout 500ms`]) {
      expect(await succeed(command)).toMatch(
        /not healthy[^]*The catalog has no leader[^]*Offline: b1, b2\.\nWithout a leader that answers: S\./,
      );
    }
    expect(await succeed("consumer ls")).toMatch(/^c +S .* stuck: no quorum$/m);
  });
});

test("a stream of one replica is said to be at risk, and to be gone with its broker", async () => {
  const cluster = await startTestCluster();
  const adding = await commandsFor(cluster.brokers[0].url).millrace("stream add SOLE --json");
  expect(adding.stderr).toContain("millrace stream edit SOLE --replicas 3");
  const holder = cluster.named(JSON.parse(adding.stdout).cluster.leader);
  const other = cluster.brokers.find((broker) => broker !== holder)!;
  const { millrace, json } = commandsFor(other.url);
  await holder.stop();
  await eventually(async () => {
    for (const flags of ["", ` --admin ${other.adminUrl} --admin-token ${ADMIN_TOKEN}`]) {
      expect((await json(`cluster status${flags}`)).problems).toContain("Without a leader that answers: SOLE.");
    }
  });
  expect((await millrace("consumer ls")).stderr).toContain("No replica answers for SOLE.");
});

test("a user who may not ask for an overview gets what the plain lists show", async () => {
  const user = `{ user: ann, password: p, permissions { publish { deny: "$JS.API.OVERVIEW" } } }`;
  const broker = await startConfigured(`authorization { users: [${user}] }`, { streams: {} });
  const { succeed } = commandsFor(broker.url);
  const asAnn = (line: string) => succeed(`${line} --user ann --pass p`);
  await asAnn("stream add S");
  await asAnn("consumer add S c");
  expect(await asAnn("consumer ls")).toMatch(/^c +S +pull +0 +0 +0 +nobody pulling$/m);
  expect(await asAnn("cluster status")).toMatch(/is healthy[^]* online +1 +1$/m);
});
