import type { Slice } from "../model/bytes.ts";
import type { GroupInfo } from "../model/info.ts";
import type { Journal } from "../model/records.ts";
import type { Context, QueueLimits } from "../stream/context.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerSet } from "./consumer-set.ts";
import type { Deaths } from "./deaths.ts";

/** What a stream's leader serves its consumers with. */
export interface ConsumerContext extends Context {
  readonly consumers: ConsumerSet;
  readonly deaths: Deaths;
  /** Set by the dispatcher, once a queue has its consumer. */
  queue: QueueLimits | undefined;
  /** Applies records without logging them, for volatile consumers. */
  readonly scratch: Journal;
  /** False while too much waits for commit. */
  readonly mayDeliver: boolean;
  /** A client, or a stream that captures the target. */
  hasListener(target: Slice): boolean;
  isCaptured(target: Slice): boolean;
  hasExactListener(subject: string, queue: string): boolean;
  /** Returns the function that ends it. */
  watchExact(subject: string, changed: () => void): () => void;
  /** If the way to the target is backlogged, says so and calls back when it clears. */
  isCongested(target: Slice, cleared: () => void): boolean;
  /** Tells the stream's links, once it is committed. */
  announce(event: "holders"): void;
  describeGroup(): GroupInfo;
  newId(): string;
  fraction(): number;
}

export function journalOf(context: ConsumerContext, consumer: Consumer): Journal {
  return consumer.volatile ? context.scratch : context.journal;
}
