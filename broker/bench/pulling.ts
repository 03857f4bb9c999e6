import { AckJudge } from "./acks.ts";
import { Lead } from "./lead.ts";
import { Meter } from "./meter.ts";
import { numberedBody } from "./outbox.ts";
import { Payload, type Keys } from "./payload.ts";
import { stateOf, type OwnStream } from "./publishing.ts";
import { Puller, type Pulls } from "./puller.ts";
import { Requester } from "./requester.ts";
import { newInbox, uniqueToken, type Session, type StreamInfo } from "./session.ts";
import type { Wire } from "./wire.ts";
import type { Run, Traffic } from "./workload.ts";

/** Far above the window, so that acks on their way do not hold a pull back. */
const PENDING_WINDOWS = 64;
/** Longer than any pause that a run survives, so that nothing is delivered again. */
const ACK_WAIT_NANOS = 600e9;
/** How many windows a live publisher may be ahead of its consumer. */
export const LEAD_WINDOWS = 4;

export interface Pulling extends Traffic {
  /** Asks for per-key order. They are the keys that the stream was filled with. */
  orderedBy?: Keys;
  withoutAcks?: boolean;
  /** Checks at the end that what was acked is gone. */
  isWorkQueue?: boolean;
}

interface Reading {
  wire: Wire;
  pulls: Omit<Pulls, "meter" | "source">;
  /** Waits until the broker's own count agrees. */
  settle(received: number, stored: number): Promise<void>;
}

/** Pulls what a sole publisher has stored, until the time or the backlog is up. */
export async function pullingBacklog(session: Session, stream: OwnStream, options: Pulling): Promise<Run> {
  const stored = (await stateOf(session, stream)).last_seq;
  const source = Math.min(stored, options.messages ?? Infinity);
  const reading = await startReading(session, stream, options);
  return async (meter) => {
    const puller = new Puller({ ...reading.pulls, meter, source });
    meter.start(source);
    await session.conclude([reading.wire], [reading.wire.run(puller)]);
    meter.finish();
    await reading.settle(puller.received, stored);
  };
}

/** Publishes to an empty stream while pulling from it. What counts is a message that has gone all the way. */
export async function pullingLive(session: Session, stream: OwnStream, options: Pulling): Promise<Run> {
  const { inFlight, messages } = options;
  const reading = await startReading(session, stream, options);
  const inbox = newInbox();
  const writer = await session.connect(session.entrance(stream.leader), [`${inbox}.*`]);
  return async (meter) => {
    const lead = new Lead(meter, LEAD_WINDOWS * inFlight, 1, () => writer.turn());
    const puller = new Puller({ ...reading.pulls, meter, source: lead });
    const template = { subject: stream.subject, body: numberedBody(reading.pulls.payload) };
    const judge = new AckJudge([[stream.name, 0]], true);
    const requests = { template, inbox, judge, inFlight, messages, pace: lead };
    const publisher = new Requester({ ...requests, meter: Meter.endingWith(meter) });
    meter.start(messages);
    const pulled = reading.wire.run(puller);
    const published = writer.run(publisher).then(() => {
      lead.end();
      reading.wire.turn();
    });
    await session.conclude([reading.wire, writer], [pulled, published]);
    meter.finish();
    await reading.settle(puller.received, lead.total);
  };
}

async function startReading(session: Session, { name: stream }: OwnStream, options: Pulling): Promise<Reading> {
  const { inFlight, orderedBy, withoutAcks, isWorkQueue } = options;
  const consumer = uniqueToken();
  const acking = { ack_policy: "explicit", ack_wait: ACK_WAIT_NANOS, max_ack_pending: PENDING_WINDOWS * inFlight };
  const config = {
    durable_name: consumer,
    ...(withoutAcks ? { ack_policy: "none" } : acking),
    ...(orderedBy && { metadata: { "millrace.order_by": "subject" } }),
  };
  await session.api(`CONSUMER.CREATE.${stream}.${consumer}`, { stream_name: stream, config });
  const info = `CONSUMER.INFO.${stream}.${consumer}`;
  const inbox = newInbox();
  const wire = await session.connect(session.entrance(await session.leaderOf(info)), [`${inbox}.*`]);
  const payload = new Payload(options.bodyBytes);
  return {
    wire,
    pulls: { stream, consumer, inbox, payload, inFlight, orderedBy, acks: !withoutAcks },
    async settle(received, stored) {
      await session.until<{ delivered: { consumer_seq: number }; num_ack_pending: number }>(
        info,
        `${received} deliveries, all acknowledged`,
        ({ delivered, num_ack_pending }) => delivered.consumer_seq === received && num_ack_pending === 0,
      );
      if (!isWorkQueue) return;
      const left = stored - received;
      await session.until<StreamInfo>(`STREAM.INFO.${stream}`, `${left} left`, ({ state }) => state.messages === left);
    },
  };
}
