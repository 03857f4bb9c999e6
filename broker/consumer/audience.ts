import type { Delivery, Notice } from "../model/outputs.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { filterContains } from "../model/subjects.ts";
import type { Consumer } from "./consumer.ts";

/** Why an audience's deliveries end. */
export type Ending = "consumerDeleted" | "leadershipChanged" | "shuttingDown";

/** Those to whom a consumer's messages go: waiting pulls, or a push subject. It exists on the leader alone. */
export interface Audience {
  /** Begins a run of deliveries. */
  open(): void;
  /** Whether anybody might take a message now. */
  readonly wantsMore: boolean;
  /** Finds the delivery a taker and fills in its target. `sent` must follow if it does. */
  choose(delivery: Delivery): boolean;
  sent(delivery: Delivery): void;
  /** Ends a run: expires and sends heartbeats. `drained` says that nothing is left to send. Returns when to run again. */
  tend(drained: boolean): number;
  /** When somebody last showed interest; now, if somebody still does. */
  lastActiveMicros(): number;
  configChanged(): void;
  close(ending: Ending): void;
}

export function heartbeatOf(consumer: Consumer, stalledOn: string): Notice {
  const { config, deliveredCount, selector } = consumer;
  return {
    kind: "heartbeat",
    consumer: config.name,
    consumerSequence: deliveredCount,
    streamSequence: selector.cursor,
    stalledOn,
  };
}

/** Deliveries reach neither the API, where they would act as requests, nor their own stream, which they would feed. */
export function mayCapture(target: string, { subjects }: StreamConfig): boolean {
  return !/^\$(JS|SYS)\./.test(target) && !subjects.some((subject) => filterContains(subject, target));
}
