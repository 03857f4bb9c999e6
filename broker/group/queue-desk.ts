import type { Administration } from "../consumer/administration.ts";
import type { Dispatcher } from "../consumer/dispatcher.ts";
import { queueConsumerOf, type Queue } from "../consumer/queue/queue.ts";
import { addressOf, type LeaseCommand } from "../model/amqp/lease.ts";
import { QUEUE_CONSUMER, type QueueStatus } from "../model/amqp/queue.ts";
import { BrokerError } from "../model/errors.ts";
import type { PurgeRequest } from "../model/requests.ts";
import type { Work } from "../stream/context.ts";
import type { LeaderContext } from "./leader-context.ts";

/** Takes AMQP's requests to a stream that is a queue. */
export class QueueDesk {
  readonly #context: LeaderContext;
  readonly #dispatcher: Dispatcher;
  readonly #consumers: Administration;

  constructor(context: LeaderContext, dispatcher: Dispatcher, consumers: Administration) {
    this.#context = context;
    this.#dispatcher = dispatcher;
    this.#consumers = consumers;
  }

  *take(command: LeaseCommand): Work {
    if (!this.#isFeed) return (yield* this.#open()).leases.take(command);
    // Its channels only publish, and ask to learn which publishes are lost.
    this.#context.outputs.notice(addressOf(command, command.tag), { kind: "lease", answer: "done" });
  }

  *status(counts: boolean): Work<QueueStatus> {
    if (this.#isFeed) return { ready: this.#context.contents.live.size, subscribers: 0 };
    const queue = yield* this.#open();
    if (counts) queue.leases.markUsed();
    return yield* queue.status();
  }

  *purge({ filter, belowSequence, keep }: PurgeRequest): Work<{ purged: number }> {
    if (filter || belowSequence || keep) throw new BrokerError("purgeFailed", "an AMQP queue can only be purged whole");
    const queue = yield* this.#open();
    yield* queue.status();
    return { purged: yield* queue.purge() };
  }

  *drop(broker: string): Work<null> {
    (yield* this.#open()).leases.drop(broker);
    return null;
  }

  get #isFeed(): boolean {
    return this.#context.contents.config.queue?.type === "feed";
  }

  /** The consumer is made at the first use and not with the stream, because a restore brings its own. */
  *#open(): Work<Queue> {
    const context = this.#context;
    const { config, live } = context.contents;
    if (!config.queue) throw new BrokerError("streamNotFound");
    const isNew = !context.queue;
    if (isNew)
      this.#consumers.create(queueConsumerOf(config, config.queue), { cursor: 0, pending: live.size, searchFrom: 0 });
    const queue = context.queue as Queue;
    if (isNew) yield* queue.weigh();
    this.#dispatcher.senders.get(QUEUE_CONSUMER)?.wake();
    return queue;
  }
}
