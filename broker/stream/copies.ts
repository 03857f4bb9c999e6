import { ByteWriter } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { LinkedBatch } from "../model/link-contract.ts";
import { labelsOf, linksOf, SOURCE_HEADER } from "../model/origins.ts";
import { MessageRecord } from "../model/records.ts";
import type { StreamConfig, StreamOrigin } from "../model/stream-config.ts";
import { compileTransform, type SubjectTransform } from "../model/subject-transform.ts";
import type { Admission, Copy } from "./admission.ts";
import { MAX_SUBJECT_BYTES } from "./capacity.ts";
import type { Context, Work } from "./context.ts";
import type { Counters } from "./counters.ts";
import { DelayHeader } from "./delay-header.ts";
import { headersOf, scanHeaders, type Headers } from "./headers.ts";
import type { MirroredSchedules } from "./mirrored-schedules.ts";
import { effectiveTtlSeconds, parseTtlSeconds } from "./ttl.ts";

const LINE_END = "\r\n";
/** What only the origin was to act on, and the mark of an earlier hop. */
const SPENT_HEADERS = new RegExp(`\r\n(?:Nats-Expected-|Nats-Batch-|${SOURCE_HEADER}:)[^\r]*`, "g");

/** One mirror or source, ready for its messages. */
interface Route {
  origin: StreamOrigin;
  /** The first that matches counts. */
  transforms: SubjectTransform[];
  /** The source header, up to the origin's sequence and from there to its subject. */
  beforeSequence: Slice;
  beforeSubject: Slice;
}

/** Makes a mirror's or a source's message of one that its origin has stored. */
export class Copies {
  readonly #context: Context;
  readonly #admission: Admission;
  readonly #counters: Counters;
  readonly #schedules: MirroredSchedules;
  readonly #delay = new DelayHeader();
  readonly #stamped = new ByteWriter();
  readonly #copy: Copy = { record: new MessageRecord(), original: new MessageRecord(), ttlSeconds: 0, rollup: "" };
  #routes = new Map<string, Route>();
  #routed: StreamConfig | undefined;
  #transform: SubjectTransform | undefined;

  constructor(context: Context, admission: Admission, counters: Counters, schedules: MirroredSchedules) {
    this.#context = context;
    this.#admission = admission;
    this.#counters = counters;
    this.#schedules = schedules;
  }

  *admit(message: MessageRecord, { link }: LinkedBatch, taken: () => void): Work {
    const { config } = this.#context.contents;
    const route = this.#routeOf(link);
    const copy = this.#copy;
    const { record } = copy;
    const { payload, headerLength, timeMicros } = message;
    const directed = scanHeaders(payload, headerLength, record.id, this.#delay.value);
    const headers = directed ? headersOf(message) : undefined;
    if (!config.mirror && this.#admission.originalOf(record.id) !== 0) return taken();
    copy.original = message;
    copy.ttlSeconds = headers ? ttlSecondsOf(headers, config) : 0;
    copy.rollup = config.allowRollup && headers ? headers.get("Nats-Rollup").toLowerCase() : "";
    record.marker = headers?.isMarker ?? false;
    // Only the header crosses from another cluster or account.
    record.dueMicros = route.origin.external ? Math.max(this.#delay.dueMicros(timeMicros), 0) : message.dueMicros;
    this.#rename(message.subject, route);
    if (config.mirror) {
      this.#number(message);
    } else if (config.allowCounters) {
      const counted = yield* this.#counters.sourced(record.subject, labelsOf(route.origin)[0], message);
      this.#stamp(counted, message, route, true);
    } else {
      this.#stamp(message, message, route, directed);
    }
    const follow = headers && (yield* this.#schedules.prepare(record, headers));
    yield* this.#admission.admitCopy(copy, follow ? () => (follow(), taken()) : taken);
  }

  #routeOf(link: string): Route {
    const { config } = this.#context.contents;
    if (config !== this.#routed) {
      this.#routed = config;
      this.#routes = new Map([...linksOf(config)].map(([name, origin]) => [name, routeFrom(origin)]));
      this.#transform = config.subjectTransform && compileTransform(config.subjectTransform);
    }
    const route = this.#routes.get(link);
    if (!route) throw new BrokerError("storeRefused", "the stream no longer copies from this origin");
    return route;
  }

  #rename(subject: Slice, { transforms }: Route): void {
    let mapped: Slice | undefined;
    for (let position = 0; position < transforms.length && !mapped; position++) mapped = transforms[position](subject);
    const renamed = this.#transform?.(mapped ?? subject) ?? mapped ?? subject;
    if (renamed.length > MAX_SUBJECT_BYTES) throw new BrokerError("storeRefused", "a transformed subject is too long");
    this.#copy.record.subject.pointAt(renamed);
  }

  #number({ payload, headerLength, sequence, timeMicros }: MessageRecord): void {
    const { lastSequence, lastTimeMicros } = this.#context.contents;
    const { record } = this.#copy;
    if (sequence <= lastSequence) {
      const advice =
        "delete the mirror and create it again to follow the origin, or remove its mirror setting to keep it";
      throw new BrokerError(
        "storeRefused",
        `the origin has given out sequences again that the mirror has used: ${advice}`,
      );
    }
    record.payload.pointAt(payload);
    record.headerLength = headerLength;
    record.sequence = sequence;
    // Times rise strictly in every stream here, which those of nats-server need not do.
    record.timeMicros = Math.max(timeMicros, lastTimeMicros + 1);
  }

  /** Gives the copy the content with a header that names the original. */
  #stamp({ payload, headerLength }: MessageRecord, original: MessageRecord, route: Route, directed: boolean): void {
    const { record } = this.#copy;
    const writer = this.#stamped;
    const { region, start, end } = payload;
    let linesEnd = start + headerLength;
    while (linesEnd > start && isLineEnd(region.bytes[linesEnd - 1])) linesEnd--;
    writer.reset();
    if (linesEnd === start) writer.byteString("NATS/1.0");
    else if (directed) writer.byteString(region.bytes.toString("latin1", start, linesEnd).replace(SPENT_HEADERS, ""));
    else writer.copy(region, start, linesEnd);
    writer.slice(route.beforeSequence);
    writer.digits(original.sequence);
    writer.slice(route.beforeSubject);
    writer.slice(original.subject);
    writer.byteString(LINE_END + LINE_END);
    record.headerLength = writer.length;
    writer.copy(region, start + headerLength, end);
    record.payload.set(writer.region, 0, writer.length);
    scanHeaders(record.payload, record.headerLength, record.id);
  }
}

function routeFrom(origin: StreamOrigin): Route {
  const [stream, filters, destinations] = labelsOf(origin);
  return {
    origin,
    transforms: origin.transforms.map(compileTransform),
    beforeSequence: Slice.ofText(`${LINE_END}${SOURCE_HEADER}: ${stream} `),
    beforeSubject: Slice.ofText(` ${filters} ${destinations} `),
  };
}

/** The origin has accepted the message, so a TTL that this stream cannot honour is only text. */
function ttlSecondsOf(headers: Headers, config: StreamConfig): number {
  const seconds = config.allowMessageTtl ? (parseTtlSeconds(headers.get("Nats-TTL")) ?? 0) : 0;
  return effectiveTtlSeconds(seconds, config);
}

function isLineEnd(byte: number): boolean {
  return byte === 0x0d || byte === 0x0a;
}
