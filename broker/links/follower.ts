import type { StreamRecord } from "../catalog/catalog.ts";
import { Region } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { Feed, FeedBatch, FeedPosition } from "../model/feed.ts";
import type { LinkProgress } from "../model/origin-status.ts";
import { messageSequence, recordLength } from "../model/records.ts";
import type { StreamOrigin } from "../model/stream-config.ts";
import type { Lead } from "./lead.ts";

const FIRST_RETRY_MS = 25;
const LAST_OFFER_RETRY_MS = 1000;
/** After a start a stream may lead before the catalog is there, which is no failure unless it lasts. */
const CATALOG_TRIES = 100;
const CATALOG_RETRY_MS = 100;
/**
 * A batch that the stream keeps refusing is read again after some offers, which renews the lag and tells the origin
 * what it may drop. A read from another cluster may have to dial anew, and so is rarer.
 */
const PACE = {
  local: { lastRetryMs: 1000, offersPerRead: 3 },
  external: { lastRetryMs: 5000, offersPerRead: 30 },
};

/** Copies from one origin into the stream that this broker leads, with one batch under way. */
export class Follower {
  readonly progress: LinkProgress = { lag: 0, heardMs: 0 };
  readonly #lead: Lead;
  readonly #link: string;
  readonly #origin: StreamOrigin;
  readonly #feed: Feed;
  readonly #pace: (typeof PACE)["local"];
  #retryMs = 0;
  #stopped = false;

  constructor(lead: Lead, link: string, origin: StreamOrigin, feed: Feed) {
    this.#lead = lead;
    this.#link = link;
    this.#origin = origin;
    this.#feed = feed;
    this.#pace = origin.external ? PACE.external : PACE.local;
    lead.run(() => this.#run());
  }

  stop(): void {
    this.#stopped = true;
    this.#feed.close();
  }

  async #run(): Promise<void> {
    const lead = this.#lead;
    // The position may be in entries that are not committed yet, and the origin may drop what it is told is copied.
    await lead.call("forgetLinks", { links: [] }).catch(() => this.stop());
    for (let tries = 0; tries < CATALOG_TRIES && !this.#stopped && !this.#record; tries++)
      await lead.pause(CATALOG_RETRY_MS);
    while (!this.#stopped) {
      try {
        this.#checkStream();
        const batch = await this.#feed.read(this.#position);
        this.progress.heardMs = lead.around.parts.environment.host.clock.nowMs();
        await this.#store(batch);
      } catch (error) {
        await this.#failed(error as Error, this.#pace.lastRetryMs);
      }
    }
  }

  get #position(): FeedPosition {
    const { positions, config, lastSequence, lastTimeMicros } = this.#lead.leader.context.contents;
    const known = positions.byLink.get(this.#link);
    if (known) return { origin: known.origin, sequence: known.number, timeMicros: known.timeMicros ?? 0 };
    // A mirror that was restored from a snapshot of its origin goes on from there.
    const restored = config.mirror !== undefined && lastTimeMicros > 0;
    return { origin: "", sequence: restored ? lastSequence : 0, timeMicros: restored ? lastTimeMicros : 0 };
  }

  get #record(): StreamRecord | undefined {
    return this.#lead.around.seat.catalog.streams.get(this.#lead.stream.id);
  }

  #checkStream(): void {
    const { around, account } = this.#lead;
    const record = this.#record;
    if (!record) throw new Error("this broker has not heard of the stream from the catalog");
    if (record.restoring) throw new Error("the stream is being restored");
    if (!around.parts.spaces.accounts.find(account)?.jetStream) throw new BrokerError("jetStreamDisabled");
  }

  async #store({ origin, records, upTo, pending }: FeedBatch): Promise<void> {
    const { positions } = this.#lead.leader.context.contents;
    const link = this.#link;
    let rest = recordsAfter(records, 0);
    for (let offers = 0; !this.#stopped && positions.numberOf(link, origin) < upTo;) {
      this.progress.lag = pending + rest.count;
      const batch = { kind: "copy", link, origin, records: rest.records.toString("base64"), upTo } as const;
      const { number, refusal } = await this.#lead.call("takeLinked", batch);
      if (refusal === undefined) break;
      const before = rest.count;
      rest = recordsAfter(rest.records, number);
      this.progress.lag = pending + rest.count;
      if (rest.count < before) this.#retryMs = 0;
      await this.#failed(new Error(refusal), LAST_OFFER_RETRY_MS);
      if (++offers === this.#pace.offersPerRead) return;
    }
    this.progress.lag = pending;
    this.progress.error = undefined;
    this.#retryMs = 0;
  }

  async #failed(error: Error, longestMs: number): Promise<void> {
    if (this.#stopped) return;
    const { message } = error;
    if (message !== this.progress.error?.message)
      this.#lead.logger.warn({ origin: this.#origin.name }, `Copying waits: ${message}`);
    this.progress.error = error;
    this.#retryMs = Math.min(this.#retryMs * 2 || FIRST_RETRY_MS, longestMs);
    await this.#lead.pause(this.#retryMs);
  }
}

function recordsAfter(records: Buffer, sequence: number): { records: Buffer; count: number } {
  const region = new Region(records);
  let [start, count] = [0, 0];
  for (let at = 0; at < records.length; at += recordLength(region, at)) {
    if (messageSequence(region, at) > sequence) count++;
    else start = at + recordLength(region, at);
  }
  return { records: records.subarray(start), count };
}
