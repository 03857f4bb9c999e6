import { Slice } from "../model/bytes.ts";
import type { DeliveryRef } from "../model/outputs.ts";
import { MessageRecord, RecordType, RemovalReason } from "../model/records.ts";
import { AckKind, type Acknowledgement } from "../model/requests.ts";
import type { Changes } from "../stream/changes.ts";
import { load, type Work } from "../stream/context.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { Outcome, writeStep } from "./records.ts";
import type { Sender } from "./sender.ts";

type Acked = Pick<Acknowledgement, "streamSequence" | "consumerSequence">;

/** Decides on clients' answers to deliveries. An ack and the removal that it causes are in the same entry. */
export class Acks {
  readonly #context: ConsumerContext;
  readonly #changes: Changes;
  readonly #message = new MessageRecord();

  constructor(context: ConsumerContext, changes: Changes) {
    this.#context = context;
    this.#changes = changes;
  }

  /** Returns what is left to do, if anything. */
  answer(sender: Sender, ack: Acknowledgement): Work | undefined {
    const context = this.#context;
    const { consumer } = sender;
    const { kind, streamSequence: sequence, reply } = ack;
    const row = consumer.unacked.find(sequence);
    sender.lastAckMicros = context.nowMicros;
    if (kind === AckKind.ack || kind === AckKind.term) {
      if (row >= 0) this.#report(sender, ack, row);
      const dies = kind === AckKind.term && context.deaths.concerns(consumer);
      if (dies || consumer.config.ackPolicy !== "explicit" || !this.#settle(consumer, sequence)) {
        const settling = this.settleSlowly(consumer, ack, reply.clone());
        return dies ? this.#reject(consumer, sequence, settling) : settling;
      }
    } else if (sender.queue) {
      // One who lost it with a connection must not take it from whoever has it now.
      const isCurrent = sender.queue.isOut(sequence) && consumer.unacked.deliveries(row) === ack.deliveries;
      if (kind === AckKind.nak && isCurrent) sender.queue.giveBack(sequence);
      sender.wake();
    } else if (kind !== AckKind.none && row >= 0) {
      const naked = kind === AckKind.nak;
      const micros = context.nowMicros + (naked ? Math.round(ack.delayMs * 1000) || backoffMicros(consumer, row) : 0);
      writeStep(context.journal, RecordType.postponed, Number(naked), consumer.id, 0, sequence, micros);
      if (naked) context.outputs.event({ kind: "naked", ...referenceOf(consumer, ack) });
      sender.redeliveries.postponed(row);
      sender.wake();
    }
    if (reply.length > 0) context.outputs.confirmed(reply);
    return undefined;
  }

  /** Settles all that the ack covers under the consumer's policy. */
  settleSlowly(consumer: Consumer, acked: Acked, reply: Slice = new Slice()): Work {
    if (consumer.config.ackPolicy === "explicit") return this.#settleEach(consumer, [acked.streamSequence], reply);
    if (consumer.selector.shuffled) return this.#settleEach(consumer, sentUpTo(consumer, acked), reply);
    return this.#settleUpTo(consumer, acked.streamSequence, reply);
  }

  /** Removes a message that no consumer needs any more, unless the stream keeps messages regardless. */
  release(message: MessageRecord): void {
    const context = this.#context;
    if (context.contents.config.retention === "limits" || context.isNeeded(message.sequence, message.subject)) return;
    this.#changes.remove(message, RemovalReason.consumed);
  }

  /** Makes dead letters of the messages that are out of deliveries. Returns the sequence that it waits for, or 0. */
  buryExhausted(consumer: Consumer): number {
    const { exhausted } = consumer;
    while (exhausted.size > 0 && this.#context.deaths.concerns(consumer)) {
      if (!this.#context.read(exhausted.next(0), this.#message)) return exhausted.next(0);
      this.#giveUp(consumer, this.#message, "delivery_limit");
    }
    return 0;
  }

  /** Under the policy `all`, the messages before it count as acked. */
  *#reject(consumer: Consumer, sequence: number, settling: Work): Work {
    if (consumer.awaits(sequence))
      this.#giveUp(consumer, yield* load(this.#context, sequence, new MessageRecord()), "rejected");
    yield* settling;
  }

  *#settleEach(consumer: Consumer, sequences: readonly number[], reply: Slice): Work {
    for (const sequence of sequences) while (!this.#settle(consumer, sequence)) yield sequence;
    if (reply.length > 0) this.#context.outputs.confirmed(reply);
  }

  *#settleUpTo(consumer: Consumer, sequence: number, reply: Slice): Work {
    const { journal, contents, outputs, nowMicros } = this.#context;
    if (contents.config.retention !== "limits") {
      for (let next = firstAwaited(consumer); next <= sequence; next = firstAwaited(consumer))
        while (!this.#settle(consumer, next)) yield next;
    } else if (firstAwaited(consumer) <= sequence) {
      writeStep(journal, RecordType.settled, Outcome.ackedUpTo, consumer.id, 0, sequence, nowMicros);
    }
    if (reply.length > 0) outputs.confirmed(reply);
  }

  #giveUp(consumer: Consumer, message: MessageRecord, reason: "rejected" | "delivery_limit"): void {
    const { deaths, journal, nowMicros } = this.#context;
    deaths.givenUp(consumer, message, reason);
    writeStep(journal, RecordType.settled, Outcome.acked, consumer.id, 0, message.sequence, nowMicros);
    this.release(message);
  }

  /** False, with nothing changed, if the message must be read first. */
  #settle(consumer: Consumer, sequence: number): boolean {
    const context = this.#context;
    if (!consumer.awaits(sequence)) return true;
    const mayGo = context.contents.config.retention !== "limits";
    if (mayGo && !context.read(sequence, this.#message)) return false;
    writeStep(context.journal, RecordType.settled, Outcome.acked, consumer.id, 0, sequence, context.nowMicros);
    if (mayGo) this.release(this.#message);
    return true;
  }

  #report({ consumer, sampleShare }: Sender, ack: Acknowledgement, row: number): void {
    const context = this.#context;
    if (ack.kind === AckKind.term) {
      context.outputs.event({ kind: "terminated", reason: ack.reason.text(), ...referenceOf(consumer, ack) });
    } else if (sampleShare > 0 && context.fraction() < sampleShare) {
      const delayNs = Math.max(0, context.nowMicros - consumer.unacked.touchedMicros(row)) * 1000;
      context.outputs.event({ kind: "ackSampled", delayNs, ...referenceOf(consumer, ack) });
    }
  }
}

/** The wait after a plain nak. The last delivery has nothing to wait for. */
function backoffMicros({ features, config, unacked }: Consumer, row: number): number {
  const steps = features.nakBackoffMicros;
  const deliveries = unacked.deliveries(row);
  if (!steps || (config.maxDeliver > 0 && deliveries >= config.maxDeliver)) return 0;
  return steps[Math.min(deliveries, steps.length) - 1];
}

/**
 * What an ack of all covers where first deliveries may have been out of sequence: what was sent before the message, and
 * not an older message that came due later, which the client may not have seen.
 */
function sentUpTo({ unacked, exhausted }: Consumer, { streamSequence, consumerSequence }: Acked): number[] {
  const own = unacked.find(streamSequence);
  // Without the row, the ack may be of a redelivery, whose number says too much by itself.
  const [lastSent, highest] = own < 0 ? [consumerSequence, streamSequence] : [unacked.consumerSequence(own), Infinity];
  const covered: number[] = [];
  for (let row = unacked.first; row >= 0 && unacked.sequence(row) <= highest; row = unacked.after(row))
    if (unacked.consumerSequence(row) <= lastSent) covered.push(unacked.sequence(row));
  for (let next = exhausted.next(0); next !== 0 && next <= streamSequence; next = exhausted.next(next + 1))
    covered.push(next);
  return covered;
}

function firstAwaited({ unacked, exhausted }: Consumer): number {
  return Math.min(unacked.size > 0 ? unacked.sequence(unacked.first) : Infinity, exhausted.next(0) || Infinity);
}

function referenceOf(
  { config }: Consumer,
  { streamSequence, consumerSequence, deliveries }: Acknowledgement,
): DeliveryRef {
  return { consumer: config.name, streamSequence, consumerSequence, deliveries };
}
