import type { QueueDraft } from "../model/amqp/queue-draft.ts";
import type { Binding, Exchange } from "../model/amqp/topology.ts";
import { textOfBytes } from "../model/bytes.ts";
import type { ConsumerConfig, ConsumerDraft } from "../model/consumer-config.ts";
import { checkConsumerUpdate, settleConsumer } from "../model/consumer-rules.ts";
import { BrokerError } from "../model/errors.ts";
import type { StreamConfig, StreamDraft } from "../model/stream-config.ts";
import type { SeenStream } from "../model/stream-manager.ts";
import { settleStreamUpdate } from "../model/stream-rules.ts";
import { adopting, byId, insistOnSame, managedBindings } from "./amqp.ts";
import type { Target } from "./apply-desired.ts";
import { changeFor, wantedStream, withDenials, type Change } from "./apply.ts";
import type { BindingSet, Desired } from "./desired.ts";
import { hidesSecrets } from "./difference.ts";
import { consumerLosses, streamLosses } from "./losses.ts";

/** What there is, if anything, and what there would be. */
export type Transition =
  | { kind: "stream" | "queue"; before?: StreamConfig; after: StreamConfig }
  | { kind: "consumer"; before?: ConsumerConfig; after: ConsumerConfig }
  | { kind: "exchange"; before?: Exchange; after: Exchange }
  | { kind: "bindings"; before: Binding[]; after: Binding[] };

/** What `applyDesired` would do. */
export interface Step {
  desired: Desired;
  change: Change["kind"];
  /** Unset if what is wanted makes no sense here. */
  transition?: Transition;
  losses: string[];
  /** Why the brokers would not do it. */
  refusal?: string;
  /** It has secrets that cannot be compared, so that even with no change it has to be written. */
  unverified?: boolean;
}

const EMPTY: SeenStream["state"] = { messages: 0, bytes: 0, subjectCount: 0, firstTimeMicros: 0 };

/** Only reads. Each step is judged as if those before it had been taken. */
export async function planSteps(target: Target, desired: readonly Desired[], nowMs: number): Promise<Step[]> {
  const planner = new Planner(target, nowMs);
  const steps: Step[] = [];
  for (const item of desired) {
    const step: Step = { desired: item, change: "created", losses: [] };
    try {
      await planner.fill(step);
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      step.refusal = error.message;
    }
    steps.push(step);
  }
  return steps;
}

/** It fills in a step before it applies the brokers' rules for updates, so that a refused one still shows what differs. */
class Planner {
  readonly #target: Target;
  readonly #nowMs: number;
  /** As they will be. */
  readonly #streams = new Map<string, SeenStream | undefined>();
  readonly #exchanges = new Set<string>();

  constructor(target: Target, nowMs: number) {
    this.#target = target;
    this.#nowMs = nowMs;
  }

  fill(step: Step): Promise<void> {
    const { desired } = step;
    switch (desired.kind) {
      case "stream":
        return this.#stream(step, desired.draft);
      case "consumer":
        return this.#consumer(step, desired.stream, desired.draft);
      case "queue":
        return this.#queue(step, desired.draft);
      case "exchange":
        return this.#exchange(step, desired.draft);
      case "bindings":
        return this.#bindings(step, desired.draft);
    }
  }

  async #stream(step: Step, draft: StreamDraft): Promise<void> {
    const found = await this.#target.jetStream.findStream(draft.name);
    const after = wantedStream(draft);
    this.#streams.set(draft.name, { config: after, state: found?.state ?? EMPTY });
    step.transition = { kind: "stream", before: found?.config, after };
    step.change = changeFor(after, found?.config).kind;
    step.unverified = found && hidesSecrets(found.config);
    if (!found || step.change === "none") return;
    settleStreamUpdate(found.config, withDenials(draft), false);
    step.losses = streamLosses(found, after, this.#nowMs);
  }

  async #consumer(step: Step, streamName: string, draft: ConsumerDraft): Promise<void> {
    const { jetStream } = this.#target;
    if (!this.#streams.has(streamName)) this.#streams.set(streamName, await jetStream.findStream(streamName));
    const stream = this.#streams.get(streamName);
    if (!stream) throw new BrokerError("consumerInvalid", "its stream is neither on the broker nor in the manifests");
    const before = stream.state === EMPTY ? undefined : (await jetStream.findConsumer(streamName, draft.name))?.config;
    const after = settleConsumer(draft, stream.config, false);
    step.transition = { kind: "consumer", before, after };
    step.change = changeFor(after, before).kind;
    if (!before || step.change === "none") return;
    checkConsumerUpdate(before, after);
    step.losses = consumerLosses(stream, before, after);
  }

  async #queue(step: Step, draft: QueueDraft): Promise<void> {
    const before = (await (await this.#target.amqp()).findStream(draft.name))?.config;
    step.transition = { kind: "queue", before, after: wantedStream(draft) };
    if (!before) return;
    step.change = "updated";
    const after = wantedStream(adopting(before, draft));
    step.change = changeFor(after, before).kind;
    settleStreamUpdate(before, after, false);
  }

  async #exchange(step: Step, after: Exchange): Promise<void> {
    const before = await (await this.#target.amqp()).findExchange(after.name);
    this.#exchanges.add(after.name);
    step.transition = { kind: "exchange", before, after };
    if (!before) return;
    step.change = "updated";
    insistOnSame("exchange", after, before);
    step.change = "none";
  }

  async #bindings(step: Step, set: BindingSet): Promise<void> {
    const manager = await this.#target.amqp();
    const [present, wanted] = [byId(await managedBindings(manager, set)), byId(set.bindings)];
    step.transition = { kind: "bindings", before: [...present.values()], after: [...wanted.values()] };
    const same = present.size === wanted.size && [...wanted.keys()].every((id) => present.has(id));
    step.change = same ? "none" : "updated";
    for (const { source } of set.bindings) {
      if (!this.#exchanges.has(source) && !(await manager.findExchange(source)))
        throw new BrokerError("exchangeNotFound", textOfBytes(source));
      this.#exchanges.add(source);
    }
  }
}
