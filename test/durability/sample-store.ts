import { AckPolicy, jetstream, jetstreamManager, StoreCompression } from "@nats-io/jetstream";
import { expect } from "vitest";
import { headersOf } from "../jetstream/fixture.ts";
import { eventually, type TestBroker } from "../support/brokers.ts";
import { restore, takeSnapshot } from "./snapshot-client.ts";
import { filesOf, Numbered } from "./support.ts";

/** Gives an empty broker every kind of record and of file. */
export async function fillSampleStore(broker: TestBroker): Promise<void> {
  const nc = await broker.connect();
  const js = jetstream(nc);
  const { streams, consumers } = await jetstreamManager(nc);
  await Numbered.create(nc, { name: "PACKED", compression: StoreCompression.S2 }, 600);
  await eventually(async () => expect(await filesOf(broker, /packed$/)).not.toEqual([]));

  await streams.add({ name: "WORK", subjects: ["work.*"], allow_msg_ttl: true });
  await js.publish("work.old", "purged");
  await streams.purge("WORK");
  for (const name of ["KEPT", "GONE"])
    await consumers.add("WORK", { durable_name: name, ack_policy: AckPolicy.Explicit });
  await consumers.delete("WORK", "GONE");
  await js.publish("work.a", "acked", { msgID: "one" });
  await js.publish("work.b", "put off", { headers: headersOf({ "Nats-TTL": "never" }) });
  await js.publish("work.a", "deleted");
  await js.publish("work.c", "waiting");
  await streams.deleteMessage("WORK", 4);
  const consumer = await js.consumers.get("WORK", "KEPT");
  await (await consumer.next())!.ackAck();
  (await consumer.next())!.nak(100 * 365 * 86_400_000);
  await nc.flush();

  const snapshot = await takeSnapshot(nc, "WORK");
  await restore(nc, { ...snapshot, config: { ...snapshot.config, name: "RESTORED", subjects: ["restored"] } });
  await streams.add({ name: "DELETED" });
  await streams.delete("DELETED");
}

/** What a broker on that store must show. */
export async function expectSampleStore(broker: TestBroker): Promise<void> {
  const nc = await broker.connect();
  const { streams, consumers } = await jetstreamManager(nc);
  expect(await streams.names().next()).toEqual(["PACKED", "RESTORED", "WORK"]);
  expect(await Object.assign(new Numbered(nc, "PACKED"), { last: 600 }).missing()).toEqual([]);
  for (const name of ["WORK", "RESTORED"]) {
    expect((await streams.info(name, { deleted_details: true })).state).toMatchObject({
      messages: 3,
      first_seq: 2,
      last_seq: 5,
      deleted: [4],
      consumer_count: 1,
    });
    expect((await streams.getMessage(name, { last_by_subj: "work.a" }))?.string()).toBe("acked");
    expect((await streams.getMessage(name, { seq: 3 }))?.header.get("Nats-TTL")).toBe("never");
    expect(await consumers.info(name, "KEPT")).toMatchObject({
      num_pending: 1,
      num_ack_pending: 1,
      ack_floor: { stream_seq: 2 },
    });
    expect((await (await jetstream(nc).consumers.get(name, "KEPT")).next())?.string()).toBe("waiting");
  }
}
