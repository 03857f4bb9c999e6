import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually, startTestBroker } from "../../support/brokers.ts";
import { builtProgram } from "../../support/program.ts";
import { launch } from "./running.ts";

const program = builtProgram();
const metadata = { "millrace.dead_letter.subject": "dead.letters" };

/** Streams `jobs` and `mail` have room for one message, and send what they push out to the work queue `dead`. */
async function overflowing(counts: Record<string, number>) {
  const broker = await startTestBroker();
  const nc = await broker.connect();
  const { streams } = await jetstreamManager(nc);
  for (const [name, count] of Object.entries(counts)) {
    await streams.add({ name, subjects: [`${name}.*`], max_msgs: 1, metadata });
    await Promise.all(
      Array.from({ length: count + 1 }, (_, each) => jetstream(nc).publish(`${name}.${each + 1}`, "x")),
    );
  }
  const env = { NATS_URL: broker.url };
  const millrace = (command: string) => launch([program.millrace, ...command.split(" ")], { env }).ended;
  const holds = (name: string, count: number) =>
    eventually(async () => expect((await streams.info(name)).state.messages).toBe(count));
  const addTarget = async () => {
    await streams.add({ name: "dead", subjects: ["dead.>"], retention: "workqueue" });
    await holds(
      "dead",
      Object.values(counts).reduce((sum, count) => sum + count),
    );
  };
  return { streams, js: jetstream(nc), millrace, holds, addTarget };
}

test("letters are listed by where they died or where they are, and those that wait are mentioned", async () => {
  const { millrace, addTarget } = await overflowing({ jobs: 3, mail: 2 });
  const [early, info] = await Promise.all([millrace("dead-letters ls jobs"), millrace("stream info jobs")]);
  const waiting = "3 waiting to leave: no stream takes the subject dead.letters";
  expect(early).toEqual({ code: 0, stdout: "There are no dead letters.\n", stderr: `jobs has ${waiting}.\n` });
  expect(info.stdout).toMatch(new RegExp(`^Dead letters +${waiting}$`, "m"));

  await addTarget();
  const [mail, some, all, none, wrong] = await Promise.all(
    ["mail", "dead --count 4", "--json", "--reason expired --json", "--reason old"].map((rest) =>
      millrace(`dead-letters ls ${rest}`),
    ),
  );
  expect(mail.stdout).toMatch(/^HOLDER .* SIZE\n(dead +\d +\S+Z +maxlen +mail +mail\.[12] +- +0 +1 B\n){2}$/);
  expect([some.stdout.split("\n").length, some.stderr]).toEqual([6, "There are more; see --count.\n"]);
  const origins = JSON.parse(all.stdout).map(({ origin }: any) => origin.subject);
  expect(origins.sort()).toEqual(["jobs.1", "jobs.2", "jobs.3", "mail.1", "mail.2"]);
  expect(JSON.parse(none.stdout)).toEqual([]);
  expect(wrong).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("rejected, delivery_limit, expired, maxlen"),
  });
});

test("a redrive sends back the chosen letters in order, and says which it has to leave", async () => {
  const { streams, millrace, holds, addTarget } = await overflowing({ jobs: 1500, mail: 2 });
  await addTarget();
  await streams.update("jobs", { max_msgs: -1 });
  await streams.update("mail", { subjects: ["post.*"] });

  expect((await millrace("dead-letters redrive jobs --count 1")).stdout).toBe("Sent back 1 dead letter.\n");
  expect(await millrace("dead-letters redrive")).toEqual({
    code: 1,
    stdout: "Sent back 1,499 dead letters.\n",
    stderr: expect.stringContaining("Left 2: their streams no longer take their subjects"),
  });
  await Promise.all([holds("jobs", 1501), holds("dead", 2)]);
  const ends = await Promise.all([1502, 1503, 3001].map((seq) => streams.getMessage("jobs", { seq })));
  expect(ends.map((message) => message!.subject)).toEqual(["jobs.1", "jobs.2", "jobs.1500"]);
});

test("letters go back from a partitioned holder to the partitions where they died", async () => {
  const { streams, js, millrace, holds } = await overflowing({});
  const spread = (key: string) => ({ "millrace.partitions": "3", "millrace.partition_by": key });
  await streams.add({ name: "dead", subjects: ["dead.>"], metadata: spread("header:Millrace-Dead-Subject") });
  await streams.add({
    name: "jobs",
    subjects: ["jobs.*"],
    max_msgs: 1,
    metadata: { ...metadata, ...spread("subject") },
  });
  await Promise.all(Array.from({ length: 30 }, (_, each) => js.publish(`jobs.${each}`)));
  await holds("dead", 27);
  await streams.update("jobs", { max_msgs: -1 });

  const listed = JSON.parse((await millrace("dead-letters ls dead --json")).stdout);
  expect(new Set(listed.map(({ holder }: any) => holder))).toEqual(new Set(["dead-0", "dead-1", "dead-2"]));
  expect((await millrace("dead-letters redrive jobs")).stdout).toBe("Sent back 27 dead letters.\n");
  await Promise.all([holds("jobs", 30), holds("dead", 0)]);
  expect((await streams.getMessage("jobs", { last_by_subj: "jobs.0" }))?.subject).toBe("jobs.0");
});
