import { isDeepStrictEqual } from "node:util";
import { workQueueOf } from "../model/amqp/queue.ts";
import type { ConsumerConfig } from "../model/consumer-config.ts";
import { checkAmongSiblings, checkConsumerUpdate, settleConsumer } from "../model/consumer-rules.ts";
import { BrokerError } from "../model/errors.ts";
import type { ConsumerInfo } from "../model/info.ts";
import type { CallReply, CallRequest } from "../model/requests.ts";
import type { Changes } from "../stream/changes.ts";
import type { Work } from "../stream/context.ts";
import type { Lookups } from "../stream/lookups.ts";
import type { Retention } from "../stream/retention.ts";
import { FIRST_VOLATILE_ID, type Consumer } from "./consumer.ts";
import { journalOf, type ConsumerContext } from "./context.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { Pulls } from "./pulls.ts";
import { Push } from "./push.ts";
import { writeDefinition, writeDeletion, writeRepositioning, type SelectorState } from "./records.ts";
import type { Sender } from "./sender.ts";
import { pointAt, refilteredPoint, startingPoint, startSequence } from "./starting-point.ts";

/** Creates, changes, describes and deletes consumers. */
export class Administration {
  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;
  readonly #changes: Changes;
  readonly #lookups: Lookups;
  readonly #retention: Retention;
  #nextVolatileId = FIRST_VOLATILE_ID;

  constructor(
    context: ConsumerContext,
    dispatcher: Dispatcher,
    changes: Changes,
    lookups: Lookups,
    retention: Retention,
  ) {
    this.#context = context;
    this.#dispatcher = dispatcher;
    this.#changes = changes;
    this.#lookups = lookups;
    this.#retention = retention;
  }

  names(): string[] {
    return [...this.#dispatcher.senders.keys()].sort();
  }

  info(name: string): ConsumerInfo {
    const { consumer, audience, pausedUntilMicros } = this.#find(name);
    const { config, selector, unacked } = consumer;
    const pin = audience instanceof Pulls ? audience.pin : undefined;
    return {
      stream: this.#context.contents.config.name,
      config,
      createdMicros: consumer.createdMicros,
      delivered: {
        consumerSequence: consumer.deliveredCount,
        streamSequence: selector.cursor,
        lastActiveMicros: consumer.lastDeliveryMicros,
      },
      ackFloor: consumer.exactAckFloor,
      ackPending: unacked.size,
      redelivered: consumer.redelivered,
      waitingPulls: audience instanceof Pulls ? audience.count() : 0,
      pending: selector.pending,
      pushBound: audience instanceof Push && audience.bind(),
      pauseRemainingMs: Math.max(0, pausedUntilMicros - this.#context.nowMicros) / 1000,
      priorityGroups: config.priorityGroups.map((group) => ({
        group,
        pinId: pin?.id ?? "",
        pinnedMicros: pin?.sinceMicros ?? 0,
      })),
      group: this.#context.describeGroup(),
    };
  }

  *put({ draft, action, pedantic, copiedAt }: CallRequest<"putConsumer">): Work<ConsumerInfo> {
    const { contents, consumers } = this.#context;
    this.#refuseOnQueue();
    const config = settleConsumer(draft, contents.config, pedantic);
    const sender = this.#dispatcher.senders.get(config.name);
    const copier = sender?.consumer.config.copier;
    if (copier)
      throw new BrokerError("consumerInvalid", `the consumer belongs to the stream ${copier}, which copies this one`);
    const copied = copiedAt !== undefined || undefined;
    if (copied && !contents.config.mirror) throw new BrokerError("consumerInvalid", "the stream is no mirror any more");
    if (copied && sender && !sender.consumer.copied) return this.info(config.name);
    if (!sender && action === "update") throw new BrokerError("consumerMissing");
    if (sender && action !== "replace") config.pauseUntil = sender.consumer.config.pauseUntil;
    if (sender && isDeepStrictEqual(config, sender.consumer.config)) return this.info(config.name);
    if (sender && action === "create") throw new BrokerError("consumerExists");
    const { maxConsumers } = contents.config;
    if (!sender && maxConsumers > 0 && consumers.byName.size - consumers.holders.size >= maxConsumers)
      throw new BrokerError("tooManyConsumers");
    if (sender) checkConsumerUpdate(sender.consumer.config, config);
    checkAmongSiblings(config, contents.config, configsOf(consumers.byName.values()));
    if (sender) yield* this.#update(sender, config, copied);
    else this.create(config, yield* this.#startOf(config, copiedAt), copied);
    return this.info(config.name);
  }

  *delete(name: string): Work<null> {
    const sender = this.#find(name);
    if (sender.queue) this.#refuseOnQueue();
    this.#dispatcher.remove(sender, "consumerDeleted");
    writeDeletion(journalOf(this.#context, sender.consumer), sender.consumer.id);
    this.#context.outputs.event({ kind: "consumerDeleted", consumer: name });
    yield* this.#releaseInterest();
    return null;
  }

  pause({ consumer, until }: CallRequest<"pauseConsumer">): ConsumerInfo {
    const sender = this.#find(consumer);
    this.#configure(sender, { ...sender.consumer.config, pauseUntil: until });
    this.#announcePause(sender);
    return this.info(consumer);
  }

  unpin({ consumer, group }: CallRequest<"unpinConsumer">): null {
    const sender = this.#find(consumer);
    if (!sender.consumer.config.priorityGroups.includes(group)) throw new BrokerError("unknownPriorityGroup");
    if (sender.audience instanceof Pulls) sender.audience.pin.release("admin", group);
    sender.wake();
    return null;
  }

  *reset(request: CallRequest<"resetConsumer">): Work<CallReply<"resetConsumer">> {
    this.#refuseOnQueue();
    const sender = this.#find(request.consumer);
    const { consumer } = sender;
    const { id, config } = consumer;
    if (request.sequence > 0) yield* this.#checkResetTo(request.sequence, config);
    const sequence = request.sequence || consumer.ackFloor.streamSequence + 1;
    const selector = yield* pointAt(sequence, config, this.#context, this.#lookups);
    writeRepositioning(journalOf(this.#context, consumer), { id, selector, afresh: true });
    sender.redeliveries.clear();
    yield* this.#releaseInterest();
    return { info: this.info(request.consumer), sequence };
  }

  /** After a purge, consumers that stood before the stream's first message report the place just before it. */
  passPurged(): void {
    const { contents, consumers } = this.#context;
    const cursor = contents.firstSequence - 1;
    for (const consumer of consumers.byName.values()) {
      if (consumer.selector.cursor >= cursor) continue;
      const selector = { ...consumer.selector.save(), cursor };
      writeRepositioning(journalOf(this.#context, consumer), { id: consumer.id, selector, afresh: false });
    }
  }

  *#checkResetTo(sequence: number, config: ConsumerConfig): Work {
    const { deliverPolicy } = config;
    if (!["all", "byStartSequence", "byStartTime"].includes(deliverPolicy))
      throw new BrokerError("resetInvalid", "not allowed");
    if (sequence >= (yield* startSequence(config, this.#context.contents, this.#lookups))) return;
    throw new BrokerError("resetInvalid", deliverPolicy === "byStartTime" ? "below start time" : "below start seq");
  }

  /** It checks nothing. */
  create(config: ConsumerConfig, selector: SelectorState, copied?: boolean): void {
    const context = this.#context;
    const { contents, consumers } = context;
    // Its client makes it anew after a gap, and the stream keeps nothing for its sake.
    const volatile =
      !config.durable && config.memoryStorage && config.ackPolicy === "none" && contents.config.retention === "limits";
    const id = volatile ? this.#nextVolatileId++ : consumers.nextId;
    const journal = volatile ? context.scratch : context.journal;
    writeDefinition(journal, { id, config, createdMicros: context.nowMicros, copied });
    writeRepositioning(journal, { id, selector, afresh: true });
    const sender = this.#dispatcher.add(consumers.byName.get(config.name) as Consumer);
    context.outputs.event({ kind: "consumerCreated", consumer: config.name });
    if (sender.pausedUntilMicros > context.nowMicros) this.#announcePause(sender);
  }

  #startOf(config: ConsumerConfig, copiedAt: number | undefined): Work<SelectorState> {
    const context = this.#context;
    const { contents } = context;
    // In a work queue a copy has to pass the messages that the origin's consumer is done with, which removes them.
    if (copiedAt === undefined || contents.config.retention === "workqueue")
      return startingPoint(config, context, this.#lookups);
    return pointAt(Math.min(copiedAt, contents.lastSequence) + 1, config, context, this.#lookups);
  }

  *#update(sender: Sender, config: ConsumerConfig, copied: boolean | undefined): Work {
    const { consumer, audience } = sender;
    const before = consumer.config;
    const moved = config.deliverSubject !== before.deliverSubject;
    if (moved && audience instanceof Push && audience.bind()) throw new BrokerError("consumerNameInUse");
    const refiltered = !isDeepStrictEqual(config.filters, before.filters);
    const selector = refiltered
      ? yield* refilteredPoint(consumer.selector.save(), config, this.#context, this.#lookups)
      : undefined;
    this.#configure(sender, config, copied);
    if (moved) sender.redeliveries.resendAll();
    if (!selector) return;
    writeRepositioning(journalOf(this.#context, consumer), { id: consumer.id, selector, afresh: false });
    yield* this.#releaseInterest();
  }

  #configure(sender: Sender, config: ConsumerConfig, copied?: boolean): void {
    const { consumer } = sender;
    writeDefinition(journalOf(this.#context, consumer), {
      id: consumer.id,
      config,
      createdMicros: consumer.createdMicros,
      copied,
    });
    sender.configChanged();
  }

  #announcePause({ consumer, pausedUntilMicros }: Sender): void {
    const { name, pauseUntil } = consumer.config;
    const paused = pausedUntilMicros > this.#context.nowMicros;
    this.#context.outputs.event({ kind: "consumerPaused", consumer: name, paused, until: pauseUntil });
  }

  *#releaseInterest(): Work {
    if (this.#context.contents.config.retention === "interest")
      yield* this.#changes.owing({ release: true }, this.#retention.removeUnwanted());
  }

  #refuseOnQueue(): void {
    if (workQueueOf(this.#context.contents.config))
      throw new BrokerError("consumerInvalid", "the stream is an AMQP queue, which only AMQP clients can consume");
  }

  #find(name: string): Sender {
    const sender = this.#dispatcher.senders.get(name);
    if (!sender) throw new BrokerError("consumerNotFound");
    return sender;
  }
}

function* configsOf(consumers: Iterable<Consumer>): Iterable<ConsumerConfig> {
  for (const { config } of consumers) if (config.copier === undefined) yield config;
}
