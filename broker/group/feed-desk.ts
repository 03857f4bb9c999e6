import type { Holders } from "../consumer/holders.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { FEED_BATCH_BYTES, type FeedBatch, type FeedRequest } from "../model/feed.ts";
import { MessageRecord, recordLength } from "../model/records.ts";
import type { Context, Work } from "../stream/context.ts";
import type { Lookups } from "../stream/lookups.ts";
import { findMatches } from "../stream/matches.ts";
import { SubjectFilter } from "../stream/subject-filter.ts";

/** The stream's other requests wait for a read, so one passes over no more than this. */
const MAX_SCANNED_BYTES = 8 * FEED_BATCH_BYTES;

/** Answers the mirrors and sources that read a stream. Unless it must keep messages for them, it remembers nothing. */
export class FeedDesk {
  readonly #context: Context;
  readonly #lookups: Lookups;
  readonly #holders: Holders;
  readonly #message = new MessageRecord();

  constructor(context: Context, lookups: Lookups, holders: Holders) {
    this.#context = context;
    this.#lookups = lookups;
    this.#holders = holders;
  }

  /** `scanned` is how far an earlier read for the same request has found nothing. */
  *read(request: FeedRequest, life: string, scanned: number): Work<FeedBatch> {
    const { position, startSequence, startTimeMicros } = request;
    const fresh = position.timeMicros === 0;
    // Times only rise, so they tell what was copied where sequences cannot.
    const fromMicros = fresh ? startTimeMicros : position.timeMicros + 1;
    const continues = position.origin === life || (position.origin === "" && position.sequence > 0);
    let after = continues ? position.sequence : (yield* this.#lookups.atTime(fromMicros)) - 1;
    if (fresh) after = Math.max(after, startSequence - 1);
    const holder = yield* this.#holders.passTo(after, request);
    if (request.consumer !== undefined && holder) after = Math.max(after, holder.ackFloor.streamSequence);
    const filter = request.consumer !== undefined && holder ? holder.filter : new SubjectFilter(request.filters);
    const batch = yield* this.#scan(filter, Math.max(after, scanned), fromMicros, request.pending);
    return { ...batch, origin: life };
  }

  *#scan(filter: SubjectFilter, after: number, fromMicros: number, estimate: number): Work<Omit<FeedBatch, "origin">> {
    const context = this.#context;
    const { live, lastSequence } = context.contents;
    const message = this.#message;
    const writer = new ByteWriter();
    let [scannedBytes, count] = [0, 0];
    let sequence = live.next(after + 1);
    for (; sequence !== 0 && writer.length < FEED_BATCH_BYTES && scannedBytes < MAX_SCANNED_BYTES;) {
      while (!context.read(sequence, message)) yield sequence;
      const { region, offset } = message;
      scannedBytes += recordLength(region, offset);
      if (message.timeMicros >= fromMicros && filter.matches(message.subject)) {
        writer.copy(region, offset, offset + recordLength(region, offset));
        count++;
      }
      sequence = live.next(sequence + 1);
    }
    const records = writer.take();
    if (sequence === 0) return { records, upTo: Math.max(after, lastSequence), pending: 0 };
    // Counting the matches of a filter may take many reads, so the last count is used up first.
    if (!filter.takesAll && count > 0 && estimate > count)
      return { records, upTo: sequence - 1, pending: estimate - count };
    const rest = yield* findMatches(context, this.#lookups, filter, sequence);
    return { records, upTo: rest.count === 0 ? lastSequence : rest.bound - 1, pending: rest.count };
  }
}
