import { isAddress } from "../model/amqp/lease.ts";
import type { StreamSink } from "../model/outputs.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { ClusterParts } from "./parts.ts";

/** A queue's outputs go by mail if a channel asked for them. NATS clients may still look at it as a stream. */
export function sinkOf({ sinks, mail }: ClusterParts, account: string, config: StreamConfig): StreamSink {
  const plain = sinks(account, config.name);
  if (!config.queue) return plain;
  return {
    stored: (reply, ...rest) => (isAddress(reply) ? mail.published(reply, true) : plain.stored(reply, ...rest)),
    refused: (reply, error) => (isAddress(reply) ? mail.published(reply, false) : plain.refused(reply, error)),
    delivered: (delivery) => (isAddress(delivery.target) ? mail.delivered(delivery) : plain.delivered(delivery)),
    notice(target, notice) {
      if (notice.kind === "lease") mail.answered(target, notice.answer);
      else if (!isAddress(target)) plain.notice(target, notice);
    },
    // These are routine for a queue, and would cost more than the message.
    event: (event) => (event.kind === "naked" || event.kind === "terminated" ? undefined : plain.event(event)),
    receipt: plain.receipt.bind(plain),
    confirmed: plain.confirmed.bind(plain),
    costOf: plain.costOf.bind(plain),
    isBacklogged: plain.isBacklogged.bind(plain),
    found: plain.found.bind(plain),
    republished: plain.republished.bind(plain),
  };
}
