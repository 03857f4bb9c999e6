import { FEED_BATCH_BYTES } from "../../model/feed.ts";
import type { ReportedStream } from "../../model/origin-reports.ts";
import type { OriginApi } from "./origin-api.ts";
import { Stretch, type Pack, type Reader, type Start } from "./reader.ts";

const POLL_MS = 200;
const POLLS_PER_WAIT = 15;
/** Of the requests in flight. Their number doubles while the answers are small. */
const MAX_WINDOW = 256;
const FIRST_WINDOW = 8;

/** Asks for messages by sequence. It is slower than a consumer, but leaves a work queue or an interest stream as it is. */
export class GetReader implements Reader {
  readonly #api: OriginApi;
  readonly #filter: string;
  readonly #pack: Pack;
  #origin: ReportedStream;
  #cursor: number;
  #fromTimeMicros: number;
  #window = FIRST_WINDOW;

  constructor(api: OriginApi, origin: ReportedStream, start: Start, filters: readonly string[], pack: Pack) {
    this.#api = api;
    this.#origin = origin;
    this.#filter = filters.length === 1 ? filters[0] : ">";
    this.#pack = pack;
    this.#cursor = start.afterSequence;
    this.#fromTimeMicros = start.fromTimeMicros;
  }

  async next(wait: boolean): Promise<Stretch> {
    const stretch = new Stretch();
    for (let polls = 0; wait && polls < POLLS_PER_WAIT && this.#cursor >= this.#origin.state.last_seq; polls++) {
      if (polls > 0) await this.#api.pause(POLL_MS);
      await this.#refresh();
    }
    if (this.#fromTimeMicros > 0) await this.#seekTime();
    const { last_seq: lastSequence, messages } = this.#origin.state;
    if (this.#cursor >= lastSequence) return stretch;
    await this.#readWindow(stretch, lastSequence);
    stretch.upTo = this.#cursor;
    stretch.pending = Math.max(0, Math.min(messages, lastSequence - this.#cursor));
    return stretch;
  }

  close(): void {}

  async #refresh(): Promise<void> {
    const before = this.#origin;
    this.#origin = await this.#api.describe();
    if (this.#origin.created !== before.created || this.#origin.state.last_seq < before.state.last_seq)
      throw new Error("the origin was made anew");
  }

  async #readWindow(stretch: Stretch, lastSequence: number): Promise<void> {
    const first = Math.max(this.#cursor + 1, Math.min(this.#origin.state.first_seq, lastSequence));
    const length = Math.min(this.#window, lastSequence - first + 1);
    const answers = await Promise.all(Array.from({ length }, (_, at) => this.#api.next(first + at, this.#filter)));
    let bytes = 0;
    // Each answer says that nothing lies between the sequence that was asked for and its own.
    for (let sequence = first; sequence < first + length; sequence = this.#cursor + 1) {
      const message = answers[sequence - first];
      this.#cursor = message?.sequence ?? lastSequence;
      if (message) this.#pack(message, stretch.records);
    }
    for (const message of answers) bytes += message?.payload.length ?? 0;
    const fitting = Math.floor((length * FEED_BATCH_BYTES) / Math.max(bytes, 1));
    this.#window = Math.max(1, Math.min(fitting, this.#window * 2, MAX_WINDOW));
  }

  /** By halving, since nats-server 2.9 cannot be asked for a time. Stays pending until there is such a message. */
  async #seekTime(): Promise<void> {
    const lastSequence = this.#origin.state.last_seq;
    let high = lastSequence;
    while (this.#cursor < high) {
      const middle = Math.ceil((this.#cursor + high) / 2);
      const message = await this.#api.next(middle);
      if (message && message.timeMicros < this.#fromTimeMicros) this.#cursor = message.sequence;
      else high = middle - 1;
    }
    if (this.#cursor < lastSequence) this.#fromTimeMicros = 0;
  }
}
