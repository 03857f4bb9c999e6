import type { Slice } from "../model/bytes.ts";
import { deadLetterSubjectOf } from "../model/dead-letter-rules.ts";
import { STREAM_ROUTE, writeDeadLetter, type DeadLetter, type DeathReason } from "../model/dead-letter.ts";
import { RemovalReason, type MessageRecord } from "../model/records.ts";
import type { Context } from "../stream/context.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerSet } from "./consumer-set.ts";

const EVICTIONS: Partial<Record<RemovalReason, DeathReason>> = {
  [RemovalReason.expired]: "expired",
  [RemovalReason.streamLimit]: "maxlen",
  [RemovalReason.subjectLimit]: "maxlen",
};

type Surroundings = Pick<Context, "contents" | "journal" | "nowMicros"> & { consumers: ConsumerSet };

/** Decides which messages become dead letters, and for which subject. Each letter is in the entry of its cause. */
export class Deaths {
  readonly #context: Surroundings;
  readonly #opened: () => void;

  /** `opened` is told when a route that was empty gets a letter. */
  constructor(context: Surroundings, opened: () => void) {
    this.#context = context;
    this.#opened = opened;
  }

  concerns(consumer: Consumer): boolean {
    return (deadLetterSubjectOf(consumer.config) ?? deadLetterSubjectOf(this.#context.contents.config)) !== undefined;
  }

  /** Letters that wait follow a change of the subject, so that a mistake in it can be corrected. */
  presentTarget(route: string): string | undefined {
    const { contents, consumers } = this.#context;
    const config = route === STREAM_ROUTE ? contents.config : consumers.byName.get(route)?.config;
    return (config && deadLetterSubjectOf(config)) ?? contents.outbox.targetOf(route);
  }

  /** The consumer is one that it `concerns`. */
  givenUp(consumer: Consumer, message: MessageRecord, reason: "rejected" | "delivery_limit"): void {
    this.#post(consumer, message.sequence, this.#context.contents.sizeOf(message), reason);
  }

  /** Comes before every removal of a single message. */
  removing(sequence: number, subject: Slice, bytes: number, removal: RemovalReason): void {
    const { contents, consumers } = this.#context;
    const reason = EVICTIONS[removal];
    if (!reason || (!consumers.sendsDeadLetters && deadLetterSubjectOf(contents.config) === undefined)) return;
    // A stream that keeps messages regardless has readers that come and go. Only durable ones consume it.
    const keeps = contents.config.retention === "limits";
    const readers = consumers.readersOf(subject).filter(({ config }) => config.durable || !keeps);
    const waiting = readers.filter((consumer) => consumer.needs(sequence, subject)).sort((a, b) => a.id - b.id);
    for (const consumer of waiting)
      if (deadLetterSubjectOf(consumer.config)) this.#post(consumer, sequence, bytes, reason);
    const other = waiting.find((consumer) => !deadLetterSubjectOf(consumer.config));
    const unread = waiting.length === 0 && (!keeps || readers.length === 0);
    if ((other || unread) && deadLetterSubjectOf(contents.config)) this.#post(other, sequence, bytes, reason);
  }

  /** Numbers follow the clock, so that a stream which has lost the end of its log gives none out twice. */
  write(letter: Omit<DeadLetter, "number">): void {
    const { contents, journal, nowMicros } = this.#context;
    const number = Math.max(contents.outbox.lastNumber + 1, nowMicros);
    if (contents.outbox.targetOf(letter.route) === undefined) this.#opened();
    journal.written(writeDeadLetter(journal.writer(), { ...letter, number }));
  }

  #post(consumer: Consumer | undefined, sequence: number, bytes: number, reason: DeathReason): void {
    const name = consumer?.config.name ?? "";
    const own = consumer && deadLetterSubjectOf(consumer.config);
    const target = own ?? (deadLetterSubjectOf(this.#context.contents.config) as string);
    const deliveries = consumer?.deliveriesOf(sequence) ?? 0;
    this.write({ sequence, bytes, reason, deliveries, consumer: name, route: own ? name : STREAM_ROUTE, target });
  }
}
