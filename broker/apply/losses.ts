import type { ConsumerConfig } from "../model/consumer-config.ts";
import { nanosToMicros } from "../model/nanos.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { SeenStream } from "../model/stream-manager.ts";
import { filterContains } from "../model/subjects.ts";

/** What an update of the stream would destroy of what it holds now, or end for good, in words for the user. */
export function streamLosses({ config, state }: SeenStream, next: StreamConfig, nowMs: number): string[] {
  const { messages, bytes, subjectCount, firstTimeMicros } = state;
  const lowers = (limit: "maxMessages" | "maxBytes" | "maxMessagesPerSubject" | "maxAgeNs"): boolean =>
    messages > 0 && next[limit] > 0 && (config[limit] <= 0 || next[limit] < config[limit]);
  const mostOnOneSubject = messages - Math.max(subjectCount - 1, 0);
  const losses: [applies: boolean, words: string][] = [
    [
      lowers("maxMessages") && messages > next.maxMessages,
      `it holds ${messages} messages, and the oldest go until ${next.maxMessages} are left`,
    ],
    [
      lowers("maxBytes") && bytes > next.maxBytes,
      `it holds ${bytes} bytes, and the oldest messages go until they fit in ${next.maxBytes}`,
    ],
    [
      lowers("maxMessagesPerSubject") && mostOnOneSubject > next.maxMessagesPerSubject,
      `each subject loses all but its newest ${next.maxMessagesPerSubject} messages`,
    ],
    [
      lowers("maxAgeNs") && firstTimeMicros + nanosToMicros(next.maxAgeNs) <= nowMs * 1000,
      "it holds messages that are older than the new limit, and they go",
    ],
    [
      messages > 0 && config.retention === "limits" && next.retention === "interest",
      "the messages that no consumer waits for go",
    ],
    [next.sealed && !config.sealed, "it is sealed, and never takes a message again"],
    [config.mirror !== undefined && !next.mirror, "it stops mirroring, and can never be a mirror again"],
  ];
  return losses.filter(([applies]) => applies).map(([, words]) => words);
}

/** An interest stream keeps a message only for the consumers whose filters take it. */
export function consumerLosses(stream: SeenStream, current: ConsumerConfig, next: ConsumerConfig): string[] {
  if (stream.config.retention !== "interest" || stream.state.messages === 0) return [];
  const [before, after] = [current, next].map(({ filters }) => (filters.length > 0 ? filters : [">"]));
  const narrows = before.some((old) => !after.some((filter) => filterContains(filter, old)));
  return narrows ? ["the stream drops the messages that only its present filters wait for"] : [];
}
