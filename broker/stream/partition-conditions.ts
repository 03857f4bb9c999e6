import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { compileMessageKey } from "../model/message-key.ts";
import { keepsSubjectsWhole, type Partition } from "../model/partitions.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import type { Candidate } from "./candidate.ts";
import { ExpectedHeader } from "./headers.ts";

const NO_PAYLOAD = new Slice();

/**
 * A publisher that knows nothing of partitions means the whole stream by its conditions, and one partition cannot
 * vouch for that. Throws the refusal of a header that would quietly come to mean less.
 */
export function checkWithinPartition(config: StreamConfig, partition: Partition, candidate: Candidate): void {
  const header = headerBeyondPartition(config, partition, candidate);
  if (header === undefined) return;
  const advice = "name the partition in Nats-Expected-Stream to mean it alone";
  throw new BrokerError("partitioned", `${header} would span the partitions of ${partition.parent}: ${advice}`);
}

function headerBeyondPartition(config: StreamConfig, { key }: Partition, candidate: Candidate): string | undefined {
  const { headers, rollup, subject } = candidate;
  const given = (name: string): boolean => headers.get(name) !== "";
  const whole = keepsSubjectsWhole(config);
  if (rollup === "all" || (rollup === "sub" && !whole)) return "Nats-Rollup";
  if (!whole && given(ExpectedHeader.subjectSequence)) return ExpectedHeader.subjectSequence;
  const filter = headers.get(ExpectedHeader.subject);
  if (filter !== "" && !haveOneKey(key, subject, Slice.ofByteString(filter))) return ExpectedHeader.subject;
  return [ExpectedHeader.sequence, ExpectedHeader.id].find(given);
}

export function haveOneKey(key: string, subject: Slice, filter: Slice): boolean {
  const findKey = compileMessageKey(key);
  const keyOf = (of: Slice): Slice => findKey({ subject: of, payload: NO_PAYLOAD, headerLength: 0 }, new Slice());
  const own = keyOf(subject);
  // A filter that ends before the key's token may match subjects that have it.
  return own.length > 0 && own.equals(keyOf(filter));
}
