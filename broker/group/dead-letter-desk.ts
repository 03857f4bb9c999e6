import { deadLettered } from "../model/amqp/x-death.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { Slice, textOfBytes } from "../model/bytes.ts";
import { DeadHeader, returnRoute, type DeadLetterStatus, type Parcel } from "../model/dead-letter.ts";
import { BrokerError } from "../model/errors.ts";
import { LINK_BATCH_BYTES } from "../model/link-contract.ts";
import { logJson, MessageRecord, RecordType, RemovalReason } from "../model/records.ts";
import type { CallReply, CallRequest } from "../model/requests.ts";
import { isPublishable } from "../model/subjects.ts";
import { OUTBOX_FULL } from "../stream/capacity.ts";
import type { Changes } from "../stream/changes.ts";
import { load, repeat, type Work } from "../stream/context.ts";
import { enveloped } from "../stream/envelope.ts";
import { headersOf } from "../stream/headers.ts";
import type { Dispatch } from "../stream/outbox.ts";
import type { Retention } from "../stream/retention.ts";
import { SubjectFilter } from "../stream/subject-filter.ts";
import type { LeaderContext } from "./leader-context.ts";

/** A redrive leaves room in the outbox for the stream's own dead letters, and so for those that come in. */
const REDRIVE_LOAD = 0.5;

/** Hands a stream's dead letters to the courier, and sends back those that it holds for other streams. */
export class DeadLetterDesk {
  readonly #context: LeaderContext;
  readonly #changes: Changes;
  readonly #retention: Retention;

  constructor(context: LeaderContext, changes: Changes, retention: Retention) {
    this.#context = context;
    this.#changes = changes;
    this.#retention = retention;
  }

  status(): DeadLetterStatus | undefined {
    const { contents, letterProblems } = this.#context;
    const { size: waiting, bytes } = contents.outbox;
    const [problem] = letterProblems.values();
    return waiting === 0 ? undefined : { waiting, bytes, problem };
  }

  *pack({ route, target, limit }: CallRequest<"packLetters">): Work<Parcel> {
    const context = this.#context;
    const { outbox, config } = context.contents;
    const records = new ByteWriter();
    const message = new MessageRecord();
    const ended: number[] = [];
    let upTo = 0;
    let left = limit;
    for (const letter of outbox.letters(route)) {
      yield* load(context, letter.sequence, message);
      const record = config.queue
        ? deadLettered(message, letter, config.queue)
        : enveloped(message, { ...letter, target }, config.name);
      upTo = letter.number;
      if (record) record.sequence = letter.number;
      if (record) record.write(records);
      else ended.push(letter.number);
      if (--left === 0 || records.length >= LINK_BATCH_BYTES) break;
    }
    return { records: records.take().toString("base64"), upTo, ended };
  }

  *dispatched({ route, upTo }: CallRequest<"dispatchLetters">): Work<null> {
    const { journal } = this.#context;
    logJson(journal, RecordType.lettersDispatched, [route, upTo] satisfies Dispatch);
    yield* repeat(() => this.#retention.trimOldest());
    return null;
  }

  /** A letter leaves this stream in the entry that sends it back, so asking twice sends it once. */
  *redrive({ stream, filters, sequences }: CallRequest<"redrive">): Work<CallReply<"redrive">> {
    const context = this.#context;
    const { contents, deaths } = context;
    if (contents.config.sealed) throw new BrokerError("streamSealed");
    if (contents.config.denyDelete) throw new BrokerError("deleteFailed", "message delete not permitted");
    const accepted = new SubjectFilter(filters);
    const message = new MessageRecord();
    const reply: CallReply<"redrive"> = { redriven: 0, skipped: [] };
    for (const sequence of sequences) {
      if (!contents.live.has(sequence)) continue;
      if (contents.outbox.load >= REDRIVE_LOAD) return { ...reply, refusal: OUTBOX_FULL.message };
      const headers = headersOf(yield* load(context, sequence, message));
      const subject = Slice.ofByteString(headers.get(DeadHeader.subject));
      const literal = isPublishable(subject.text());
      if (textOfBytes(headers.get(DeadHeader.stream)) === stream && literal && accepted.matches(subject)) {
        const [route, bytes] = [returnRoute(stream), contents.sizeOf(message)];
        deaths.write({ sequence, bytes, reason: "redriven", deliveries: 0, consumer: "", route, target: stream });
        this.#changes.remove(message, RemovalReason.deleted);
        reply.redriven++;
      } else {
        reply.skipped.push(sequence);
      }
    }
    return reply;
  }
}
