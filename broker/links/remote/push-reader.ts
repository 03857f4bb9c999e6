import { findPair } from "../../model/asset-rules.ts";
import { Slice } from "../../model/bytes.ts";
import { FeatureKey } from "../../model/features.ts";
import { FEED_BATCH_BYTES } from "../../model/feed.ts";
import type { Message } from "../../model/message.ts";
import type { ReportedConsumer } from "../../model/origin-reports.ts";
import { filtersOf } from "../../model/origins.ts";
import { MessageRecord } from "../../model/records.ts";
import type { StreamOrigin } from "../../model/stream-config.ts";
import { tokensOverlap } from "../../model/subjects.ts";
import { formatTimeMicros } from "../../model/time-text.ts";
import { headersOf } from "../../stream/headers.ts";
import { DeliveryNumbers } from "./delivery-numbers.ts";
import { checkCopyable, type OriginApi } from "./origin-api.ts";
import { Stretch, type Pack, type Reader, type Start } from "./reader.ts";

const HEARTBEAT_MS = 1000;
/** Counted and not timed, because after a stall Node runs timers before it reads sockets. */
const MAX_MISSED_HEARTBEATS = 4;
const INACTIVE_THRESHOLD_NS = 10e9;
/** Flow control keeps an origin to about half of this. Past it, reading starts again once the queue is stored. */
const MAX_QUEUED_BYTES = 64 * 1024 * 1024;
const ACK_PREFIX = Slice.ofText("$JS.ACK.");

/** Reads through a push consumer with flow control, which is what exports between accounts are usually set up for. */
export class PushReader implements Reader {
  readonly #api: OriginApi;
  readonly #pack: Pack;
  /** Whether the consumer is the user's, which takes answers to flow control as acks. */
  readonly #durable: boolean;
  readonly #unsubscribe: () => void;
  readonly #queue: Stretch[] = [];
  readonly #numbers = new DeliveryNumbers();
  readonly #record = new MessageRecord();
  #consumer = "";
  #cursor: number;
  #deliveries = 0;
  #pending = 0;
  #heard = false;
  /** To be answered once the stream has all up to its sequence. */
  #flow: { reply: string; streamSequence: number; deliveries: number } | undefined;
  #taken: number;
  #committed: number;
  #failure: Error | undefined;

  private constructor(api: OriginApi, subject: string, durable: boolean, start: Start, pack: Pack) {
    this.#api = api;
    this.#pack = pack;
    this.#durable = durable;
    this.#cursor = this.#taken = this.#committed = start.afterSequence;
    this.#unsubscribe = api.line.subscribe(subject, (message) => this.#receive(message));
  }

  static async open(api: OriginApi, origin: StreamOrigin, start: Start, pack: Pack): Promise<PushReader> {
    const { name, consumer, external } = origin;
    const subject = consumer?.deliverSubject ?? `${external?.deliverPrefix || "_INBOX"}.${api.newId()}`;
    const reader = new PushReader(api, subject, consumer !== undefined, start, pack);
    try {
      const info = await (consumer
        ? api.request<ReportedConsumer>(`CONSUMER.RESET.${name}.${consumer.name}`)
        : api.request<ReportedConsumer>(`CONSUMER.CREATE.${name}`, {
            stream_name: name,
            config: consumerConfig(subject, filtersOf(origin), start),
          }));
      if (consumer && info.config.ack_policy !== "flow_control")
        throw new Error(`the consumer ${consumer.name} needs the ack policy flow_control`);
      reader.#consumer = info.name;
      if (reader.#deliveries === 0) reader.#pending = info.num_pending;
      return reader;
    } catch (error) {
      reader.close();
      throw error;
    }
  }

  async next(wait: boolean): Promise<Stretch> {
    this.#committed = this.#taken;
    this.#answerFlow();
    for (let missed = 0; this.#queue.length === 0; missed++) {
      this.#api.check();
      if (this.#failure) throw this.#failure;
      if (!wait || (missed > 0 && this.#heard)) break;
      if (missed === MAX_MISSED_HEARTBEATS) throw new Error("the origin has stopped sending heartbeats");
      this.#heard = false;
      await this.#api.pause(HEARTBEAT_MS);
    }
    const stretch = this.#queue.shift() ?? Object.assign(new Stretch(), { pending: this.#pending });
    this.#taken = Math.max(this.#taken, stretch.upTo);
    return stretch;
  }

  close(): void {
    this.#unsubscribe();
    if (this.#consumer && !this.#durable) this.#api.tell(`CONSUMER.DELETE.${this.#api.stream}.${this.#consumer}`);
  }

  #receive(message: Message): void {
    if (this.#failure) return;
    try {
      if (message.reply.startsWith(ACK_PREFIX)) this.#delivered(message);
      else this.#notified(message);
    } catch (error) {
      this.#failure = error as Error;
    }
    this.#api.wake();
  }

  #delivered({ subject, reply, payload, headerLength }: Message): void {
    const { consumerSequence, streamSequence, timeMicros, pending } = this.#numbers.read(reply);
    // A reset makes the user's consumer count from 1 again, and what it sent before that comes once more.
    if (this.#durable && consumerSequence === 1) this.#deliveries = 0;
    else if (this.#durable && this.#consumer === "" && this.#deliveries === 0) return;
    this.#expectDeliveries(consumerSequence - 1);
    this.#heard = true;
    this.#deliveries++;
    this.#pending = pending;
    if (streamSequence <= this.#cursor) return;
    const record = this.#record;
    record.subject.pointAt(subject);
    record.payload.pointAt(payload);
    record.headerLength = headerLength;
    record.sequence = streamSequence;
    record.timeMicros = timeMicros;
    checkCopyable(record, 1);
    this.#pack(record, this.#advance(streamSequence).records);
  }

  #notified(message: Message): void {
    const headers = headersOf(message);
    const status = /^NATS\/1\.0 (\d+.*)/.exec(headers.block)?.[1];
    if (status === undefined || (this.#durable && this.#consumer === "")) return;
    if (!status.startsWith("100")) throw new Error(`the origin ended the delivery: ${status}`);
    this.#heard = true;
    const deliveries = headers.sequence("Nats-Last-Consumer");
    if (deliveries !== undefined) this.#expectDeliveries(deliveries);
    const passed = headers.sequence("Nats-Last-Stream") ?? 0;
    if (passed > this.#cursor) this.#advance(passed);
    const answerTo = message.reply.text() || headers.get("Nats-Consumer-Stalled");
    if (!/^\$JS\.FC\.\S+$/.test(answerTo)) return;
    this.#flow = { reply: answerTo, streamSequence: this.#cursor, deliveries: this.#deliveries };
    this.#answerFlow();
  }

  #expectDeliveries(count: number): void {
    if (count !== this.#deliveries) throw new Error("deliveries from the origin were lost on the way");
  }

  /** Returns the stretch that takes what is at this sequence. */
  #advance(sequence: number): Stretch {
    let stretch = this.#queue.at(-1);
    if (!stretch || stretch.records.length >= FEED_BATCH_BYTES) {
      const queuedBytes = this.#queue.reduce((sum, { records }) => sum + records.length, 0);
      if (queuedBytes > MAX_QUEUED_BYTES) throw new Error("the origin sends faster than flow control allows");
      this.#queue.push((stretch = new Stretch()));
    }
    this.#cursor = stretch.upTo = sequence;
    stretch.pending = this.#pending;
    return stretch;
  }

  #answerFlow(): void {
    const flow = this.#flow;
    if (!flow || flow.streamSequence > this.#committed) return;
    this.#flow = undefined;
    const acks = { "Nats-Last-Consumer": String(flow.deliveries), "Nats-Last-Stream": String(flow.streamSequence) };
    this.#api.line.publish(flow.reply, { headers: this.#durable ? acks : undefined });
  }
}

/** nats-server 2.9 passes over the fields that it does not know, so the filters are applied here as well. */
function consumerConfig(subject: string, filters: string[], { afterSequence, fromTimeMicros }: Start): object {
  const start =
    fromTimeMicros > 0
      ? { deliver_policy: "by_start_time", opt_start_time: formatTimeMicros(fromTimeMicros) }
      : { deliver_policy: "by_start_sequence", opt_start_seq: afterSequence + 1 };
  return {
    ...start,
    description: "Feeds a mirror or source of a Millrace cluster",
    deliver_subject: subject,
    filter_subject: filters.length === 1 ? filters[0] : undefined,
    filter_subjects: filters.length > 1 && !findPair(filters, tokensOverlap) ? filters : undefined,
    ack_policy: "none",
    flow_control: true,
    idle_heartbeat: HEARTBEAT_MS * 1e6,
    inactive_threshold: INACTIVE_THRESHOLD_NS,
    mem_storage: true,
    num_replicas: 1,
    metadata: { [FeatureKey.ignoreDelays]: "true" },
  };
}
