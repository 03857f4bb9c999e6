import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { expectReason, resource, type Namespace } from "../support/namespace.ts";

/** As in examples/dead-letter.yaml. */
const MAX_JOBS = 10_000;
const NAK_BACKOFF_MS = [1000, 2000, 5000];

const BURST = 500;

export function testDeadLetters(namespace: Namespace): void {
  test("the example's messages arrive for all four reasons", async () => {
    await namespace.kubectl("apply", "-f", "examples/dead-letter.yaml");
    await namespace.waitReady("stream/jobs", "stream/dead", "consumer/workers");
    const connection = await namespace.connect();
    const client = jetstream(connection);
    const manager = await jetstreamManager(connection);
    const workers = await client.consumers.get("jobs", "workers");
    const deadCount = async () => (await manager.streams.info("dead")).state.messages;

    await client.publish("jobs.malformed", "malformed");
    (await workers.next())!.term();

    await client.publish("jobs.poison", "poison");
    let attempt = (await workers.next())!;
    for (const backoffMs of NAK_BACKOFF_MS) {
      const nakedAt = performance.now();
      attempt.nak();
      attempt = (await workers.next())!;
      expect(performance.now() - nakedAt).toBeGreaterThan(backoffMs - 50);
    }
    attempt.nak();
    await expect.poll(deadCount).toBe(2);

    // With no worker pulling, the last of these pushes the first out, and the others grow old.
    await client.publish("jobs.first", "first");
    for (let sent = 0; sent < MAX_JOBS; sent += BURST) {
      await Promise.all(Array.from({ length: BURST }, () => client.publish("jobs.waiting", "waiting")));
    }
    await expect.poll(deadCount).toBe(MAX_JOBS + 3);

    const letters: string[][] = [];
    const sequences = new Set<string>();
    for await (const message of await (await client.consumers.get("dead")).consume({ max_messages: 2000 })) {
      const header = (name: string) => message.headers!.get(`Millrace-Dead-${name}`);
      letters.push([message.string(), ...["Reason", "Stream", "Subject"].map(header)]);
      sequences.add(header("Sequence"));
      if (message.info.pending === 0) break;
    }
    expect(letters).toEqual([
      ["malformed", "rejected", "jobs", "jobs.malformed"],
      ["poison", "delivery_limit", "jobs", "jobs.poison"],
      ["first", "maxlen", "jobs", "jobs.first"],
      ...Array.from({ length: MAX_JOBS }, () => ["waiting", "expired", "jobs", "jobs.waiting"]),
    ]);
    expect(sequences.size).toBe(letters.length);
    const { header } = (await manager.streams.getMessage("dead", { seq: 2 }))!;
    expect([header.get("Millrace-Dead-Consumer"), header.get("Millrace-Dead-Deliveries")]).toEqual(["workers", "4"]);
  });

  test("the status says why a consumer's dead letters wait, until a stream takes them", async () => {
    await namespace.applyReady(
      resource("Stream", "mail"),
      resource("Consumer", "sender", { streamName: "mail", deadLetter: { subject: "bounced" } }),
    );
    const client = jetstream(await namespace.connect());
    await client.publish("mail", "undeliverable");
    (await (await client.consumers.get("mail", "sender")).next())!.term();

    await expectReason(namespace, "stream/mail", "DeadLettersWaiting", "bounced");
    expect((await namespace.get("stream/mail")).status.deadLetters).toMatchObject({ waiting: 1 });
    await expect
      .poll(() => namespace.events("Stream", "mail"))
      .toContainEqual(expect.stringMatching(/^Warning DeadLettersWaiting/));

    await namespace.applyReady(resource("Stream", "bounced"));
    await expectReason(namespace, "stream/mail", "Serving");
    expect((await namespace.get("stream/mail")).status.deadLetters).toBeUndefined();
    await expect.poll(async () => (await namespace.get("stream/bounced")).status.messages).toBe(1);
  });
}
