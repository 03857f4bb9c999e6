import type { CallRequest } from "../model/requests.ts";
import type { Work } from "../stream/context.ts";
import type { Lookups } from "../stream/lookups.ts";
import type { Administration } from "./administration.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";
import type { Holders } from "./holders.ts";
import { writeRepositioning } from "./records.ts";
import { pointAt } from "./starting-point.ts";

/** Keeps the idle consumers of a mirror where those of its origin are, so that a promotion finds them ready. */
export class Standby {
  readonly #context: ConsumerContext;
  readonly #lookups: Lookups;
  readonly #administration: Administration;
  readonly #holders: Holders;

  constructor(context: ConsumerContext, lookups: Lookups, administration: Administration, holders: Holders) {
    this.#context = context;
    this.#lookups = lookups;
    this.#administration = administration;
    this.#holders = holders;
  }

  *follow({ floors }: CallRequest<"followConsumers">): Work<null> {
    const { contents, consumers } = this.#context;
    // What was read of the origin may arrive after the promotion.
    if (!contents.config.mirror) return null;
    const byName = new Map(floors);
    for (const consumer of consumers.byName.values()) {
      if (!consumer.standsBy) continue;
      const floor = byName.get(consumer.config.name);
      // After a promotion, the sequences past the mirror's last go to other messages.
      if (floor !== undefined) yield* this.#move(consumer, Math.min(floor, contents.lastSequence));
      else if (consumer.copied) yield* this.#administration.delete(consumer.config.name);
    }
    return null;
  }

  *#move(consumer: Consumer, floor: number): Work {
    const context = this.#context;
    const { config, lastSequence } = context.contents;
    const distance = floor - consumer.ackFloor.streamSequence;
    if (distance === 0) return;
    // Stepping reads the messages that are passed, and pointing may read those that are left.
    const cheaperToPoint = consumer.filter.takesAll || distance > lastSequence - floor;
    if (distance > 0 && (config.retention !== "limits" || !cheaperToPoint))
      return yield* this.#holders.advance(consumer, floor);
    const selector = yield* pointAt(floor + 1, consumer.config, context, this.#lookups);
    if (consumer.standsBy) writeRepositioning(context.journal, { id: consumer.id, selector, afresh: true });
  }
}
