import type { ClusterParts } from "../../cluster/parts.ts";
import type { Feed, FeedBatch, FeedPosition } from "../../model/feed.ts";
import type { ReportedStream } from "../../model/origin-reports.ts";
import { filtersOf } from "../../model/origins.ts";
import { parseTimeMicros } from "../../model/time-text.ts";
import { SubjectFilter } from "../../stream/subject-filter.ts";
import { GetReader } from "./get-reader.ts";
import { NoResponders, OriginApi, OriginRefusal, type ExternalLink } from "./origin-api.ts";
import { PushReader } from "./push-reader.ts";
import type { Pack, Reader, Start } from "./reader.ts";
import { Trail } from "./trail.ts";

/** The life of an origin whose account does not export its info. */
const UNDESCRIBED = "undescribed";

/** Reads an origin in another cluster or account, through the JetStream API as any client could. */
export class ExternalFeed implements Feed {
  readonly #parts: ClusterParts;
  readonly #link: ExternalLink;
  readonly #createdMicros: number;
  #api: OriginApi | undefined;
  #reader: Reader | undefined;
  #life = "";
  #created = "";
  #inStep = false;
  #last: { asked: FeedPosition; batch: FeedBatch } | undefined;
  #closed = false;

  /** `createdMicros` is of the stream that copies. */
  constructor(parts: ClusterParts, link: ExternalLink, createdMicros: number) {
    this.#parts = parts;
    this.#link = link;
    this.#createdMicros = createdMicros;
  }

  /** The origin's time of creation, unless its sequences mean other messages than those that were copied. */
  get originCreated(): string | undefined {
    return this.#inStep ? this.#created : undefined;
  }

  async read(position: FeedPosition): Promise<FeedBatch> {
    this.#inStep ||= position.sequence > 0 && position.origin === this.#life;
    const last = this.#last;
    const goesOn = last !== undefined && isAt(position, last.batch.origin, last.batch.upTo);
    if (last && !goesOn && isAt(position, last.asked.origin, last.asked.sequence)) return last.batch;
    try {
      if (goesOn) this.#api?.check();
      const reader = (goesOn && this.#reader) || (await this.#open(position));
      const { records, upTo, pending } = await reader.next(goesOn);
      // Until another life has given something, the old position is what says where to begin in it.
      const reached = upTo > 0 ? { origin: this.#life, upTo } : { origin: position.origin, upTo: position.sequence };
      const batch = { ...reached, records: records.take(), pending };
      this.#last = { asked: { ...position }, batch };
      return batch;
    } catch (error) {
      this.#hangUp();
      throw error;
    }
  }

  close(): void {
    this.#closed = true;
    this.#hangUp();
  }

  async #open(position: FeedPosition): Promise<Reader> {
    this.#hangUp();
    const api = (this.#api = await OriginApi.open(this.#parts, this.#link));
    if (this.#closed) api.close();
    const { origin } = this.#link;
    const described = await api.describe().catch((error: unknown) => {
      if (error instanceof NoResponders && !api.remote) return undefined;
      throw error;
    });
    const continues = !described || (await this.#continues(api, described, position));
    const created = described?.created ?? UNDESCRIBED;
    // An origin that has lost its end keeps its time of creation, and gives those sequences out again.
    this.#life = continues ? (position.sequence > 0 && position.origin) || created : `${created}#${api.newId()}`;
    this.#created = created;
    this.#inStep = continues;
    const start = continues ? this.#startAt(position) : { afterSequence: 0, fromTimeMicros: position.timeMicros + 1 };
    const pack = this.#packer(described);
    const byGets = (stream: ReportedStream): Reader => new GetReader(api, stream, start, filtersOf(origin), pack);
    if (described && described.config.retention !== "limits" && !origin.consumer)
      return (this.#reader = byGets(described));
    this.#reader = await PushReader.open(api, origin, start, pack).catch((error: unknown) => {
      // Such as when the origin has all the consumers that it may have.
      if (error instanceof OriginRefusal && described && !origin.consumer) return byGets(described);
      throw error;
    });
    return this.#reader;
  }

  /** Whether the origin's sequences still mean what they did when the position was reached. */
  async #continues(api: OriginApi, { created, state }: ReportedStream, position: FeedPosition): Promise<boolean> {
    const { origin, sequence, timeMicros } = position;
    if (sequence === 0) return true;
    if (state.last_seq < sequence) return false;
    const { mirror } = this.#link.stream;
    if (api.remote && mirror && timeMicros > 0) {
      // The message itself is the best evidence: a restored or promoted origin has another time of creation.
      const message = await api.next(sequence);
      if (message?.sequence === sequence && new SubjectFilter(filtersOf(mirror)).matches(message.subject))
        return message.timeMicros === timeMicros;
    }
    return ["", UNDESCRIBED, created].includes(origin.split("#")[0]);
  }

  #startAt({ sequence }: FeedPosition): Start {
    const { startSequence, startTime } = this.#link.origin;
    if (sequence > 0) return { afterSequence: sequence, fromTimeMicros: 0 };
    if (startSequence > 0) return { afterSequence: startSequence - 1, fromTimeMicros: 0 };
    return { afterSequence: 0, fromTimeMicros: Math.max(0, parseTimeMicros(startTime) ?? 0) };
  }

  #packer(described: ReportedStream | undefined): Pack {
    const { stream, origin } = this.#link;
    const filter = new SubjectFilter(filtersOf(origin));
    const trail = stream.mirror ? undefined : new Trail(stream, this.#createdMicros, origin, described?.created ?? "");
    return (message, into) => {
      if (!filter.matches(message.subject)) return;
      if (trail) trail.pack(message, into);
      else message.write(into);
    };
  }

  #hangUp(): void {
    this.#reader?.close();
    this.#api?.close();
    this.#reader = this.#api = this.#last = undefined;
  }
}

function isAt(position: FeedPosition, origin: string, sequence: number): boolean {
  return position.sequence === sequence && (position.origin === origin || sequence === 0);
}
