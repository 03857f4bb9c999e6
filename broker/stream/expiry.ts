import { nanosToMicros } from "../model/nanos.ts";
import { MessageRecord, RemovalReason } from "../model/records.ts";
import { formatGoDuration } from "../model/time-text.ts";
import type { Changes } from "./changes.ts";
import type { Context } from "./context.ts";

/** Messages that expire one after another share an entry, and so a sync. */
const MIN_INTERVAL_MICROS = 20_000;

/** Removes messages that have passed the stream's max age or their own TTL. */
export class Expiry {
  readonly #context: Context;
  readonly #changes: Changes;
  readonly #message = new MessageRecord();
  /** Every message before this one is exempt from the max age. */
  #ageFrom = 0;
  /** Nothing reaches the max age before this. */
  #ageDueMicros = 0;
  #lastRunMicros = 0;

  constructor(context: Context, changes: Changes) {
    this.#context = context;
    this.#changes = changes;
  }

  get dueMicros(): number {
    const { config, expiries, lastSequence } = this.#context.contents;
    const ageDue = config.maxAgeNs > 0 && lastSequence >= this.#ageFrom ? this.#ageDueMicros : Infinity;
    return config.sealed || this.#context.holdsExpiry
      ? Infinity
      : Math.max(Math.min(ageDue, expiries.firstTime), this.#lastRunMicros + MIN_INTERVAL_MICROS);
  }

  configChanged(): void {
    this.#ageDueMicros = 0;
  }

  /** Returns the sequence that it waits for, or 0. */
  run(): number {
    const context = this.#context;
    const { contents, nowMicros } = context;
    const message = this.#message;
    while (contents.expiries.firstTime <= nowMicros && !context.holdsExpiry) {
      const sequence = contents.expiries.firstValue;
      if (!context.read(sequence, message)) return sequence;
      this.#expire(message);
    }
    const maxAgeMicros = nanosToMicros(contents.config.maxAgeNs);
    while (maxAgeMicros > 0 && this.#ageDueMicros <= nowMicros && !context.holdsExpiry) {
      const sequence = contents.live.next(this.#ageFrom);
      this.#ageFrom = sequence || contents.lastSequence + 1;
      if (sequence === 0) break;
      if (!context.read(sequence, message)) return sequence;
      if (message.expiresMicros === Infinity) this.#ageFrom++;
      else if (message.timeMicros + maxAgeMicros > nowMicros) this.#ageDueMicros = message.timeMicros + maxAgeMicros;
      else this.#expire(message);
    }
    this.#lastRunMicros = nowMicros;
    return 0;
  }

  #expire(message: MessageRecord): void {
    const { config, subjects } = this.#context.contents;
    this.#changes.remove(message, RemovalReason.expired);
    if (config.deleteMarkerTtlNs <= 0 || message.marker || subjects.find(message.subject) >= 0) return;
    const ttl = formatGoDuration(config.deleteMarkerTtlNs);
    const marker = MessageRecord.of(
      message.subject,
      `NATS/1.0\r\nNats-Marker-Reason: MaxAge\r\nNats-TTL: ${ttl}\r\nNats-Rollup: sub\r\n\r\n`,
    );
    marker.marker = true;
    marker.expiresMicros = this.#changes.nextTimeMicros + nanosToMicros(config.deleteMarkerTtlNs);
    this.#changes.store(marker, -1);
    const unwanted = config.retention === "interest" && !this.#context.isNeeded(marker.sequence, marker.subject);
    if (unwanted) this.#changes.remove(marker, RemovalReason.unwanted);
  }
}
