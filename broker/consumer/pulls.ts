import type { Slice } from "../model/bytes.ts";
import { nanosToMicros } from "../model/nanos.ts";
import type { Delivery, Notice, Unfilled } from "../model/outputs.ts";
import type { PullRequest } from "../model/requests.ts";
import { heartbeatOf, type Audience, type Ending } from "./audience.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import { Pin } from "./pin.ts";
import { meetsThreshold, refusalOfPull } from "./pull-rules.ts";

interface Pull extends Unfilled {
  readonly reply: Slice;
  /** Shared between pulls with the same body. */
  readonly request: Readonly<PullRequest>;
  /** The one that it came with, or that it was given. */
  pinId: string;
  readonly expiresMicros: number;
  heartbeatMicros: number;
  /** The last run in which its client was seen to listen, and whether the way there was clear. */
  checkedRun: number;
  congested: boolean;
  captured: boolean;
}

/** The pulls that wait on one consumer. They take turns, a message each, within their priority. */
export class Pulls implements Audience {
  readonly pin: Pin;
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  readonly #wake: () => void;
  #waiting: Pull[] = [];
  #chosen = 0;
  #run = 0;
  #lastActiveMicros: number;

  constructor(context: ConsumerContext, consumer: Consumer, wake: () => void) {
    this.#context = context;
    this.#consumer = consumer;
    this.#wake = wake;
    this.#lastActiveMicros = context.nowMicros;
    this.pin = new Pin(context, consumer);
  }

  get wantsMore(): boolean {
    return this.#waiting.length > 0;
  }

  /** Those whose clients have gone do not count. */
  count(): number {
    this.#waiting = this.#waiting.filter((pull) => this.#context.hasListener(pull.reply));
    return this.#waiting.length;
  }

  /** `available` is how many messages the consumer could send. */
  add(reply: Slice, request: PullRequest, available: number): void {
    const { nowMicros, outputs } = this.#context;
    const { config } = this.#consumer;
    const refusal = refusalOfPull(config, request) ?? this.#refusalNow(request, available);
    this.#lastActiveMicros = nowMicros;
    if (refusal) return outputs.notice(reply, refusal);
    if (this.#waiting.length >= config.maxWaitingPulls && this.count() >= config.maxWaitingPulls) {
      // A client that expects heartbeats would ask again at once; it notices their absence instead.
      if (request.heartbeatNs <= 0) outputs.notice(reply, { kind: "tooManyWaiting" });
      return;
    }
    this.#enqueue({
      reply,
      request,
      pinId: request.pinId,
      messages: request.batch,
      bytes: request.maxBytes,
      expiresMicros: request.expiresNs > 0 ? nowMicros + nanosToMicros(request.expiresNs) : Infinity,
      heartbeatMicros: this.#nextHeartbeat(request),
      checkedRun: -1,
      congested: false,
      captured: false,
    });
  }

  open(): void {
    this.#run++;
    if (this.pin.dueMicros <= this.#context.nowMicros) this.pin.release("timeout");
  }

  choose(delivery: Delivery): boolean {
    for (let position = 0; position < this.#waiting.length;) {
      const verdict = this.#consider(this.#waiting[position], delivery);
      if (verdict === "take") {
        this.#chosen = position;
        return true;
      }
      if (verdict === "skip") position++;
      else this.#end(position, verdict === "gone" ? undefined : verdict);
    }
    return false;
  }

  sent(): void {
    const position = this.#chosen;
    const pull = this.#waiting[position];
    if (--pull.messages === 0 || (pull.request.maxBytes > 0 && pull.bytes === 0)) {
      this.#end(position, pull.bytes > 0 ? { kind: "batchCompleted", unfilled: unfilled(pull) } : undefined);
      return;
    }
    pull.heartbeatMicros = this.#nextHeartbeat(pull.request);
    if (this.#waiting.length === 1) return;
    // A splice makes an array, and mostly it is the first pull's turn.
    if (position === 0) this.#waiting.shift();
    else this.#waiting.splice(position, 1);
    this.#enqueue(pull);
  }

  tend(drained: boolean): number {
    const { nowMicros, outputs } = this.#context;
    let dueMicros = this.pin.dueMicros;
    for (let position = 0; position < this.#waiting.length;) {
      const pull = this.#waiting[position];
      const { noWait, batch } = pull.request;
      if (pull.expiresMicros <= nowMicros) {
        this.#end(position, { kind: "expired", unfilled: unfilled(pull) });
      } else if (drained && noWait && (pull.expiresMicros === Infinity || pull.messages < batch)) {
        this.#end(position, { kind: "noMessages" });
      } else if (pull.heartbeatMicros <= nowMicros && !this.#context.hasListener(pull.reply)) {
        this.#end(position, undefined);
      } else {
        if (pull.heartbeatMicros <= nowMicros) {
          outputs.notice(pull.reply, heartbeatOf(this.#consumer, ""));
          pull.heartbeatMicros = this.#nextHeartbeat(pull.request);
        }
        dueMicros = Math.min(dueMicros, pull.expiresMicros, pull.heartbeatMicros);
        position++;
      }
    }
    return dueMicros;
  }

  lastActiveMicros(): number {
    if (this.count() > 0) this.#lastActiveMicros = this.#context.nowMicros;
    return this.#lastActiveMicros;
  }

  configChanged(): void {
    if (this.pin.id !== "") this.pin.renew();
  }

  close(kind: Ending): void {
    for (const pull of this.#waiting.splice(0)) {
      this.#context.outputs.notice(
        pull.reply,
        kind === "consumerDeleted" ? { kind } : { kind, unfilled: unfilled(pull) },
      );
    }
  }

  #refusalNow(request: PullRequest, available: number): Notice | undefined {
    if (this.pin.id !== "" && request.pinId === this.pin.id) this.pin.renew();
    else if (this.pin.id !== "" && request.pinId !== "") return { kind: "wrongPin" };
    if (!request.noWait) return undefined;
    if (available === 0) return request.expiresNs > 0 ? undefined : { kind: "noMessages" };
    const spokenFor = this.count() === 0 ? 0 : this.#waiting.reduce((sum, pull) => sum + pull.messages, 0);
    return available < spokenFor
      ? { kind: "requestsPending", unfilled: { messages: request.batch, bytes: request.maxBytes } }
      : undefined;
  }

  /** A notice ends the pull. */
  #consider(pull: Pull, delivery: Delivery): "take" | "skip" | "gone" | Notice {
    const context = this.#context;
    const { config, unacked } = this.#consumer;
    const { request, reply } = pull;
    if (pull.expiresMicros <= context.nowMicros) return { kind: "expired", unfilled: unfilled(pull) };
    if (pull.checkedRun !== this.#run) {
      if (!context.hasListener(reply)) return "gone";
      pull.checkedRun = this.#run;
      pull.captured = context.isCaptured(reply);
      pull.congested = context.isCongested(reply, this.#wake);
    }
    if (pull.pinId !== this.pin.id) return pull.pinId === "" ? "skip" : { kind: "pinLost", unfilled: unfilled(pull) };
    if (pull.congested || !meetsThreshold(request, delivery.pending + 1, unacked.size)) return "skip";
    if (request.maxBytes > 0) {
      const cost = context.outputs.costOf(delivery);
      if (cost > pull.bytes) return { kind: "messageTooLarge", unfilled: unfilled(pull) };
      pull.bytes -= cost;
    }
    if (config.priorityPolicy === "pinnedClient" && this.pin.id === "") {
      this.pin.assign(request.group);
      pull.pinId = this.pin.id;
    }
    delivery.target.pointAt(reply);
    delivery.captured = pull.captured;
    delivery.pinId.pointAt(this.pin.bytes);
    return "take";
  }

  #enqueue(pull: Pull): void {
    const waiting = this.#waiting;
    let position = waiting.length;
    if (this.#consumer.config.priorityPolicy === "prioritized") {
      while (position > 0 && waiting[position - 1].request.priority > pull.request.priority) position--;
    }
    if (position === waiting.length) waiting.push(pull);
    else waiting.splice(position, 0, pull);
  }

  #end(position: number, notice: Notice | undefined): void {
    const [{ reply }] = this.#waiting.splice(position, 1);
    this.#lastActiveMicros = this.#context.nowMicros;
    if (notice) this.#context.outputs.notice(reply, notice);
  }

  #nextHeartbeat({ heartbeatNs }: PullRequest): number {
    return heartbeatNs > 0 ? this.#context.nowMicros + nanosToMicros(heartbeatNs) : Infinity;
  }
}

function unfilled({ messages, bytes }: Pull): Unfilled {
  return { messages, bytes };
}
