import { startFastIngest } from "@nats-io/jetstream/internal";
import { expect, test } from "vitest";
import { eventually } from "../support/brokers.ts";
import { expectArrivals, Fixture, MILLISECOND, SECOND, summaries } from "./fixture.ts";

// Settings that other files test under one leader. Here many share one change of leader and one restart.
const f = new Fixture();

test("a stream's settings go on acting under a new leader and after a restart", async () => {
  await f.addStream({
    subject_transform: { src: "s.in.*", dest: "s.out.{{wildcard(1)}}" },
    republish: { src: "s.out.*", dest: "copy.{{wildcard(1)}}" },
    discard: "new",
    discard_new_per_subject: true,
    max_msgs_per_subject: 1,
    max_msg_size: 10,
    max_consumers: 1,
    consumer_limits: { max_ack_pending: 5 },
    deny_delete: true,
    deny_purge: true,
    allow_batched: true,
  });
  await f.addConsumer();
  let round = 0;
  await f.expectLasting(async () => {
    const copies = f.listen(`copy.${++round}`);
    await f.publish(`in.${round}`);
    await expectArrivals(copies, [`in.${round}`]);
    await expect(f.publish(`out.${round}`)).rejects.toMatchObject({ code: 10077 });
    await expect(f.publish("much.too.long")).rejects.toMatchObject({ code: 10054 });
    await expect(f.addConsumer({ durable_name: "D" })).rejects.toMatchObject({ code: 10026 });
    await expect(f.jsm.consumers.update("S", "C", { max_ack_pending: 6 })).rejects.toMatchObject({ code: 10121 });
    await expect(f.jsm.streams.deleteMessage("S", 1)).rejects.toMatchObject({ code: 10057 });
    await expect(f.jsm.streams.purge("S")).rejects.toMatchObject({ code: 10110 });

    const batch = await startFastIngest(f.nc, `s.fast.${round}.0`, "", { allowGaps: false, ackInterval: 4 });
    for (let part = 1; part < 29; part++) await batch.add(`s.fast.${round}.${part}`);
    expect(await batch.last(`s.fast.${round}.29`)).toMatchObject({ count: 30, seq: round * 31 });
  });
});

test("consumers' settings go on acting under a new leader and after a restart", async () => {
  await f.addStream();
  const groups = { priority_groups: ["g"], deliver_policy: "new" as const };
  await f.addConsumer({ durable_name: "limited", max_batch: 2, headers_only: true, sample_freq: "100%" });
  await f.addConsumer({ durable_name: "pinned", priority_policy: "pinned_client", ...groups });
  await f.addConsumer({ durable_name: "overflow", priority_policy: "overflow", ...groups });
  await f.addConsumer({ durable_name: "retried", backoff: [50 * MILLISECOND], max_deliver: 2 });
  const push = { deliver_subject: "pushed", idle_heartbeat: 100 * MILLISECOND };
  await f.addConsumer({ durable_name: "push", ack_policy: "none", flow_control: true, ...push });
  const pushed = f.listen("pushed");
  const samples = f.listen("$JS.EVENT.METRIC.CONSUMER.ACK.S.limited");
  const exhausted = f.listen("$JS.EVENT.ADVISORY.CONSUMER.MAX_DELIVERIES.S.retried");
  let round = 0;
  await f.expectLasting(async () => {
    const token = String(++round);
    await f.publish(token);

    await expectArrivals(f.pull({ batch: 3 }, "limited"), ["409 Exceeded MaxRequestBatch of 2"]);
    const [sized] = await f.fetch(1, "limited");
    expect([sized.seq, sized.string(), sized.headers?.get("Nats-Msg-Size")]).toEqual([round, "", "1"]);
    await sized.ackAck();
    await eventually(() => expect(samples).toHaveLength(round));

    const pinned = f.pull({ group: "g" }, "pinned");
    await expectArrivals(pinned, [token]);
    const pin = { group: "g", pinned_client_id: pinned[0].headers?.get("Nats-Pin-Id") };
    expect(await f.consumer("pinned")).toMatchObject({ priority_groups: [pin] });
    await f.nc.request(pinned[0].reply!, "", { timeout: 10_000 });

    const overflow = f.pull({ group: "g", min_pending: round + 1, no_wait: true }, "overflow");
    await expectArrivals(overflow, ["404 No Messages"]);

    await expectArrivals(f.pull({ batch: 2, expires: 10 * SECOND }, "retried"), [token, token]);
    await eventually(() => expect(exhausted).toHaveLength(round));

    await eventually(() => expect(summaries(pushed).join()).toContain(`${token},100 Idle Heartbeat`));
  });
});
