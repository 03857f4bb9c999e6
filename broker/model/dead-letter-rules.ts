import type { ConsumerConfig } from "./consumer-config.ts";
import { BrokerError, type Failure } from "./errors.ts";
import { FeatureKey } from "./features.ts";
import type { StreamConfig } from "./stream-config.ts";
import { filterContains } from "./subjects.ts";

const KEY = FeatureKey.deadLetterSubject;

/** Stands for a queue's dead-letter exchange, which chooses the targets of each letter. */
const BY_EXCHANGE = "exchange";

export function deadLetterSubjectOf({
  metadata,
  queue,
}: Partial<Pick<StreamConfig, "metadata" | "queue">>): string | undefined {
  return (queue?.deadLetterExchange ?? queue?.forwardTo) === undefined ? metadata?.[KEY] : BY_EXCHANGE;
}

export function checkStreamDeadLetters(config: StreamConfig): void {
  checkLeaves(deadLetterSubjectOf(config), config, "streamInvalid");
}

export function checkConsumerDeadLetters(config: ConsumerConfig, stream: StreamConfig): void {
  const subject = deadLetterSubjectOf(config);
  // The target keeps a position for each consumer's name, and ephemeral names never end.
  if (subject !== undefined && !config.durable)
    throw new BrokerError("consumerInvalid", `${KEY} needs a durable consumer`);
  checkLeaves(subject, stream, "consumerInvalid");
}

function checkLeaves(subject: string | undefined, { subjects }: StreamConfig, failure: Failure): void {
  if (subject === undefined || !subjects.some((filter) => filterContains(filter, subject))) return;
  throw new BrokerError(failure, `${KEY} must be a subject of another stream, and this one takes ${subject}`);
}
