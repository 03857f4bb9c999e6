import type { ConsumerConfig } from "../model/consumer-config.ts";
import { settleConsumer } from "../model/consumer-rules.ts";
import { BrokerError } from "../model/errors.ts";
import type { FeedRequest } from "../model/feed.ts";
import { MessageRecord } from "../model/records.ts";
import { load, type Work } from "../stream/context.ts";
import type { Lookups } from "../stream/lookups.ts";
import type { Administration } from "./administration.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { writeRepositioning, type SelectorState } from "./records.ts";
import { pointAt } from "./starting-point.ts";

/** How many messages one step of a holder reads. */
const MAX_STEP = 4096;

/**
 * A holder is the consumer that makes a work queue or an interest stream keep its messages for a mirror or source. It
 * delivers nothing, and is moved to wherever the copy is known to be committed.
 */
export class Holders {
  readonly #context: ConsumerContext;
  readonly #lookups: Lookups;
  readonly #dispatcher: Dispatcher;
  readonly #administration: Administration;

  constructor(context: ConsumerContext, lookups: Lookups, dispatcher: Dispatcher, administration: Administration) {
    this.#context = context;
    this.#lookups = lookups;
    this.#dispatcher = dispatcher;
    this.#administration = administration;
  }

  /** Returns the link's holder, if it needs one. */
  *passTo(sequence: number, request: FeedRequest): Work<Consumer | undefined> {
    const { contents } = this.#context;
    const given = request.consumer !== undefined;
    if (!given && contents.config.retention === "limits") return undefined;
    const holder = given ? this.#given(request.consumer as string) : yield* this.#own(request, sequence);
    // A stream that was made anew or restored may need again what its holder has passed.
    if (!given && holder.selector.cursor > sequence) this.#move(holder, yield* this.#pointAfter(holder, sequence));
    yield* this.advance(holder, Math.min(sequence, contents.lastSequence));
    return holder;
  }

  /** As if the consumer had acknowledged everything up to there. */
  *advance(consumer: Consumer, upTo: number): Work {
    while (consumer.ackFloor.streamSequence < upTo) yield* this.#step(consumer, upTo);
  }

  #given(name: string): Consumer {
    const sender = this.#dispatcher.senders.get(name);
    if (!sender) throw new BrokerError("consumerNotFound");
    if (sender.consumer.config.ackPolicy !== "flowControl")
      throw new BrokerError("consumerInvalid", `the consumer ${name} must have the ack policy flow_control`);
    sender.lastAckMicros = this.#context.nowMicros;
    return sender.consumer;
  }

  *#own({ holder: name, copier, filters }: FeedRequest, after: number): Work<Consumer> {
    const { contents, consumers } = this.#context;
    if (!consumers.byName.has(name)) {
      const config: ConsumerConfig = {
        ...settleConsumer({ name, durable: true, ackPolicy: "explicit" }, contents.config, false),
        description: `Keeps messages until the stream ${copier} has copied them`,
        filters,
        filtersListed: true,
        inactiveThresholdNs: 0,
        copier,
      };
      this.#administration.create(config, yield* pointAt(after + 1, config, this.#context, this.#lookups));
      this.#context.announce("holders");
    }
    const holder = consumers.byName.get(name) as Consumer;
    if (holder.config.copier === undefined)
      throw new BrokerError("consumerInvalid", `the link needs the name of the consumer ${name}`);
    return holder;
  }

  /** Reads first, so that the move and the removals that it allows are in one entry. */
  *#step(holder: Consumer, upTo: number): Work {
    const context = this.#context;
    const { live } = context.contents;
    const { selector, unacked, exhausted, ackFloor } = holder;
    // Only a consumer of the user's making can have delivered anything, or begun with a list.
    const plain =
      unacked.size + exhausted.size === 0 && !selector.shuffled && holder.config.deliverPolicy !== "lastPerSubject";
    const passed: MessageRecord[] = [];
    let sequence = live.next(ackFloor.streamSequence + 1);
    const owed = (): boolean => sequence !== 0 && sequence <= upTo && (!plain || passed.length < selector.pending);
    for (let left = MAX_STEP; left > 0 && owed(); left--) {
      const message = yield* load(context, sequence, new MessageRecord());
      if (holder.filter.matches(message.subject)) passed.push(message);
      sequence = live.next(sequence + 1);
    }
    const cursor = owed() ? sequence - 1 : upTo;
    const counted = { cursor, pending: selector.pending - passed.length, searchFrom: 0 };
    this.#move(holder, plain ? counted : yield* this.#pointAfter(holder, cursor));
    for (const message of passed) this.#dispatcher.consumed(message);
  }

  #pointAfter({ config }: Consumer, sequence: number): Work<SelectorState> {
    return pointAt(sequence + 1, config, this.#context, this.#lookups);
  }

  #move({ id, config }: Consumer, selector: SelectorState): void {
    writeRepositioning(this.#context.journal, { id, selector, afresh: true });
    this.#dispatcher.senders.get(config.name)?.redeliveries.clear();
  }
}
