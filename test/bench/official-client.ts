import assert from "node:assert/strict";
import { jetstream } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { Stopwatch } from "../../broker/bench/meter.ts";
import { stateOf, type OwnStream } from "../../broker/bench/publishing.ts";
import { Tally } from "../../broker/bench/tally.ts";
import type { Run, Traffic } from "../../broker/bench/workload.ts";
import type { Site } from "./site.ts";

/** Publishes as an application would, with a promise for each message. The site has one server. */
export function publishingOfficially(site: Site, stream: OwnStream, traffic: Traffic): Run {
  const { inFlight, bodyBytes, messages = Infinity } = traffic;
  return async (meter) => {
    const connection = await connect({ servers: site.servers.urls, reconnect: false });
    const client = jetstream(connection, { timeout: 60_000 });
    const body = Buffer.alloc(bodyBytes, "x");
    const stopwatch = new Stopwatch(meter, inFlight);
    const sequences = new Tally(0);
    let sent = 0;
    const keepPublishing = async (): Promise<void> => {
      while (!meter.isOver && sent < messages) {
        const number = ++sent;
        stopwatch.start(number, number);
        const ack = await client.publish(stream.subject, body);
        assert(ack.stream === stream.name && !ack.duplicate && sequences.add(ack.seq), "a wrong ack");
        stopwatch.stop(number);
        meter.add(1);
      }
    };
    try {
      meter.start(messages);
      await Promise.all(Array.from({ length: inFlight }, keepPublishing));
      meter.finish();
    } finally {
      await connection.close();
    }
    assert.equal((await stateOf(site.session, stream)).messages, sent, "messages in the stream");
  };
}
