import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../broker/client/client.ts";
import { Refusal, Side } from "../../broker/client/migration/side.ts";
import { startMillrace } from "./sites.ts";

/** What a cluster of nats-server answers while it elects. Undefined is no answer. */
const SILENT_CONSUMER = { total: 0, consumers: [], missing: ["C"] };
const NO_LEADER = { error: { code: 503, err_code: 10008, description: "JetStream system temporarily unavailable" } };
const OFFLINE = { error: { code: 500, err_code: 10118, description: "stream is offline" } };

/** A broker behind a relay, which gives `answers` first. A real election takes seconds, and picks its own symptom. */
async function electing(answers: (object | undefined)[], waitMs = 30_000) {
  const [site] = await startMillrace();
  await site.addStream();
  await site.addConsumer();
  site.nc.subscribe("relay.>", {
    callback(_, request) {
      const { subject, data, reply } = request;
      if (answers.length === 0) return site.nc.publish(subject.replace("relay", "$JS.API"), data, { reply });
      const answer = answers.shift();
      if (answer) request.respond(JSON.stringify(answer));
    },
  });
  await site.nc.flush();
  const client = await Client.connect({ server: site.url, timeoutMs: 1000 });
  onTestFinished(() => client.close());
  const notes: string[] = [];
  const patience = { waitMs, note: async (line: string) => void notes.push(line) };
  return { notes, side: (prefix = "relay") => new Side(client, "the origin", patience, prefix) };
}

test("a migration waits out an election, and says so", async () => {
  const { side, notes } = await electing([SILENT_CONSUMER, NO_LEADER, OFFLINE, undefined]);
  expect([...(await side().consumers("S")).keys()]).toEqual(["C"]);
  expect(notes[0]).toBe("In S at the origin, the consumer C does not answer. Trying again.");
});

test("it gives up after its wait, and at once where nothing ever answered", async () => {
  const { side, notes } = await electing(Array<object>(1000).fill(SILENT_CONSUMER), 100);
  await expect(side("$JS.west.API").streamNames()).rejects.toThrow("No JetStream answers $JS.west.API.");
  expect(notes).toEqual([]);
  await expect(side().consumers("S")).rejects.toThrow("the consumer C does not answer. That outlasted --wait.");
});

test("an update that is refused after an attempt in doubt is not taken to have changed nothing", async () => {
  const { side } = await electing([NO_LEADER]);
  const update = () => side().put("UPDATE", { name: "NONE" });
  await expect(update()).rejects.not.toBeInstanceOf(Refusal);
  await expect(update()).rejects.toBeInstanceOf(Refusal);
});
