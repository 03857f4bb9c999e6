import { Slice } from "../model/bytes.ts";
import { nanosToMicros } from "../model/nanos.ts";
import type { Delivery } from "../model/outputs.ts";
import { heartbeatOf, type Audience, type Ending } from "./audience.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";

/** The flow control window doubles with each answer. */
const FIRST_WINDOW_BYTES = 2 * 1024 * 1024;
const MAX_WINDOW_BYTES = 32 * 1024 * 1024;
/** What a rate-limited consumer may send at once. */
const BURST_BYTES = 1024 * 1024;

/** A push consumer's subject: whether anybody listens, flow control, the rate limit and heartbeats. */
export class Push implements Audience {
  bound = false;
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  readonly #wake: () => void;
  #target = new Slice();
  #unwatch: (() => void) | undefined;
  #congested = false;
  #captured = false;
  #lastActiveMicros: number;
  #heartbeatMicros = Infinity;
  #windowBytes = FIRST_WINDOW_BYTES;
  #unconfirmedBytes = 0;
  /** The flow control notice that awaits its answer, and what that answer confirms. */
  #asked: { token: string; bytes: number } | undefined;
  #notBeforeMicros = 0;

  constructor(context: ConsumerContext, consumer: Consumer, wake: () => void) {
    this.#context = context;
    this.#consumer = consumer;
    this.#wake = wake;
    this.#lastActiveMicros = context.nowMicros;
    this.configChanged();
  }

  get wantsMore(): boolean {
    const limited = this.#unconfirmedBytes > this.#windowBytes || this.#notBeforeMicros > this.#context.nowMicros;
    return this.bound && !this.#congested && !limited;
  }

  /** Looks whether somebody listens. */
  bind(): boolean {
    const { deliverSubject, deliverGroup } = this.#consumer.config;
    const bound = this.#context.hasExactListener(deliverSubject, deliverGroup);
    if (bound === this.bound) return bound;
    this.bound = bound;
    this.#lastActiveMicros = this.#context.nowMicros;
    // A new listener never saw the notice that the last one left unanswered.
    this.#unconfirmedBytes = 0;
    this.#asked = undefined;
    this.#restartHeartbeat();
    return bound;
  }

  open(): void {
    this.#congested = this.bind() && this.#context.isCongested(this.#target, this.#wake);
    this.#captured = this.bound && this.#context.isCaptured(this.#target);
  }

  choose(delivery: Delivery): boolean {
    delivery.target.pointAt(this.#target);
    delivery.captured = this.#captured;
    delivery.pinId.clear();
    return true;
  }

  sent(delivery: Delivery): void {
    const { config, unacked } = this.#consumer;
    this.#restartHeartbeat();
    if (!config.flowControl && config.rateLimitBitsPerSecond <= 0) return;
    const cost = this.#context.outputs.costOf(delivery);
    if (config.rateLimitBitsPerSecond > 0) {
      const microsPerByte = 8e6 / config.rateLimitBitsPerSecond;
      const earliest = this.#context.nowMicros - BURST_BYTES * microsPerByte;
      this.#notBeforeMicros = Math.max(this.#notBeforeMicros, earliest) + cost * microsPerByte;
    }
    if (!config.flowControl) return;
    this.#unconfirmedBytes += cost;
    const acksDue = config.ackPolicy === "flowControl" && unacked.size >= config.maxAckPending;
    if (acksDue || this.#unconfirmedBytes > this.#windowBytes / 2) this.#ask();
  }

  resume(token: string): void {
    if (this.#asked?.token !== token) return;
    this.#unconfirmedBytes -= this.#asked.bytes;
    this.#windowBytes = Math.min(this.#windowBytes * 2, MAX_WINDOW_BYTES);
    this.#asked = undefined;
    if (this.#unconfirmedBytes > this.#windowBytes / 2) this.#ask();
  }

  tend(): number {
    const { nowMicros, outputs } = this.#context;
    const { config, unacked } = this.#consumer;
    if (this.#heartbeatMicros <= nowMicros) {
      outputs.notice(this.#target, heartbeatOf(this.#consumer, this.#asked?.token ?? ""));
      if (config.ackPolicy === "flowControl" && unacked.size > 0) this.#ask();
      this.#restartHeartbeat();
    }
    return Math.min(this.#heartbeatMicros, this.#notBeforeMicros > nowMicros ? this.#notBeforeMicros : Infinity);
  }

  lastActiveMicros(): number {
    return this.bind() ? this.#context.nowMicros : this.#lastActiveMicros;
  }

  configChanged(): void {
    const { deliverSubject } = this.#consumer.config;
    this.#target = Slice.ofText(deliverSubject);
    this.#unwatch?.();
    this.#unwatch = this.#context.watchExact(deliverSubject, this.#wake);
  }

  close(ending: Ending): void {
    this.#unwatch?.();
    if (ending === "consumerDeleted" && this.bound) this.#context.outputs.notice(this.#target, { kind: ending });
  }

  #ask(): void {
    if (this.#asked) return;
    const token = this.#context.newId().slice(0, 8);
    this.#asked = { token, bytes: this.#unconfirmedBytes };
    this.#context.outputs.notice(this.#target, { kind: "flowControl", consumer: this.#consumer.config.name, token });
  }

  #restartHeartbeat(): void {
    const { idleHeartbeatNs } = this.#consumer.config;
    this.#heartbeatMicros =
      this.bound && idleHeartbeatNs > 0 ? this.#context.nowMicros + nanosToMicros(idleHeartbeatNs) : Infinity;
  }
}
