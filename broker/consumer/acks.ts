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
      const upTo = consumer.config.ackPolicy !== "explicit";
      if (kind === AckKind.term && context.deaths.concerns(consumer))
        return this.#reject(consumer, sequence, upTo, reply.clone());
      if (upTo || !this.#settle(consumer, sequence)) return this.settleSlowly(consumer, sequence, upTo, reply.clone());
    } else if (kind !== AckKind.none && row >= 0) {
      const naked = kind === AckKind.nak;
      const micros = context.nowMicros + (naked ? Math.round(ack.delayMs * 1000) : 0);
      writeStep(context.journal, RecordType.postponed, Number(naked), consumer.id, 0, sequence, micros);
      if (naked) context.outputs.event({ kind: "naked", ...referenceOf(consumer, ack) });
      sender.redeliveries.postponed(row);
      sender.wake();
    }
    if (reply.length > 0) context.outputs.confirmed(reply);
    return undefined;
  }

  *settleSlowly(consumer: Consumer, sequence: number, upTo: boolean, reply: Slice = new Slice()): Work {
    const { journal, contents, outputs, nowMicros } = this.#context;
    if (upTo && contents.config.retention === "limits") {
      if (firstAwaited(consumer) <= sequence)
        writeStep(journal, RecordType.settled, Outcome.ackedUpTo, consumer.id, 0, sequence, nowMicros);
    } else {
      for (
        let next = upTo ? firstAwaited(consumer) : sequence;
        next <= sequence;
        next = upTo ? firstAwaited(consumer) : Infinity
      ) {
        while (!this.#settle(consumer, next)) yield next;
      }
    }
    if (reply.length > 0) outputs.confirmed(reply);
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
  *#reject(consumer: Consumer, sequence: number, upTo: boolean, reply: Slice): Work {
    if (consumer.awaits(sequence))
      this.#giveUp(consumer, yield* load(this.#context, sequence, new MessageRecord()), "rejected");
    yield* this.settleSlowly(consumer, sequence, upTo, reply);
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

function firstAwaited({ unacked, exhausted }: Consumer): number {
  return Math.min(unacked.size > 0 ? unacked.sequence(unacked.first) : Infinity, exhausted.next(0) || Infinity);
}

function referenceOf(
  { config }: Consumer,
  { streamSequence, consumerSequence, deliveries }: Acknowledgement,
): DeliveryRef {
  return { consumer: config.name, streamSequence, consumerSequence, deliveries };
}
