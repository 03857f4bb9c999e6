import type { StreamRecord } from "../catalog/catalog.ts";
import { unpackBatch, type Feed, type FeedBatch, type FeedPosition } from "../model/feed.ts";
import { filtersOf, holderOf } from "../model/origins.ts";
import type { StreamOrigin } from "../model/stream-config.ts";
import { parseTimeMicros } from "../model/time-text.ts";
import type { Lead } from "./lead.ts";

/** An election among the origin's brokers is no failure of the link. */
const LEADER_TRIES = 30;
const LEADER_RETRY_MS = 100;

/**
 * Reads a stream of the same account and cluster. It asks the origin's leader directly and not through the gateway,
 * where a read that waits for a message would hold up publishes after a change of leader.
 */
export class LocalFeed implements Feed {
  readonly #lead: Lead;
  readonly #origin: StreamOrigin;
  #last: FeedBatch | undefined;
  #closed = false;

  constructor(lead: Lead, origin: StreamOrigin) {
    this.#lead = lead;
    this.#origin = origin;
  }

  async read(position: FeedPosition): Promise<FeedBatch> {
    const { links, calls } = this.#lead.around.parts;
    const { config } = this.#lead.stream.definition;
    const origin = this.#origin;
    const last = this.#last;
    const request = {
      position,
      filters: filtersOf(origin),
      startSequence: origin.startSequence,
      startTimeMicros: origin.startSequence > 0 ? 0 : (parseTimeMicros(origin.startTime) ?? 0),
      consumer: origin.consumer?.name,
      holder: holderOf(config, origin),
      copier: config.name,
      pending: last?.upTo === position.sequence ? last.pending : 0,
    };
    this.#last = undefined;
    for (let tries = 0; tries < LEADER_TRIES && !this.#closed; tries++) {
      const claim = links.leaderOf(this.#find().id);
      if (claim) {
        const { broker, ...address } = claim;
        const wait = last !== undefined && tries === 0;
        const outcome = await calls.call(broker, "feed", { ...address, ...request, wait });
        if (outcome.kind === "answered") return (this.#last = unpackBatch(outcome.reply));
      }
      await this.#lead.pause(LEADER_RETRY_MS);
    }
    throw new Error(`the stream ${origin.name} has no leader`);
  }

  close(): void {
    this.#closed = true;
  }

  #find(): StreamRecord {
    const { around, account } = this.#lead;
    const record = around.seat.catalog.get(account, this.#origin.name);
    if (record.restoring) throw new Error(`the stream ${this.#origin.name} is being restored`);
    return record;
  }
}
