import { BrokerError, type Failure } from "./errors.ts";
import { MESSAGE_KEY_PATTERN, MESSAGE_KEY_RULE } from "./message-key.ts";
import { nanosToMicros } from "./nanos.ts";
import { readRemoteKey, REMOTE_KEY, type Remote } from "./remotes.ts";
import { isPublishable } from "./subjects.ts";
import { parseDuration } from "./time-text.ts";
import { WrongValue } from "./wrong-value.ts";

// What JetStream lacks is set through `millrace.*` keys of a config's metadata, which every stock client can send.

export const FeatureKey = {
  deadLetterSubject: "millrace.dead_letter.subject",
  nakBackoff: "millrace.nak_backoff",
  orderBy: "millrace.order_by",
  ignoreDelays: "millrace.ignore_delays",
  partitions: "millrace.partitions",
  partitionBy: "millrace.partition_by",
  partition: "millrace.partition",
} as const;

export const MAX_PARTITIONS = 64;

export interface StreamFeatures {
  partitions?: number;
  partitionBy?: string;
  /** The broker marks each partition with its index. */
  partition?: number;
  remotes?: Map<string, Remote>;
  deadLetterSubject?: string;
}

export interface ConsumerFeatures {
  /** The wait after a plain nak of the first delivery, of the second, and so on. Never empty. */
  nakBackoffMicros?: number[];
  /** Matches `MESSAGE_KEY_PATTERN`. */
  orderBy?: string;
  ignoreDelays?: boolean;
  deadLetterSubject?: string;
}

/** Throws a `WrongValue`. `match` is that of the key's pattern, if it has one. */
type Reader<Features> = (into: Features, value: string, match: RegExpExecArray | undefined) => void;
type Keys<Features> = readonly [key: string | RegExp, read: Reader<Features>][];

const STREAM_KEYS: Keys<StreamFeatures> = [
  [FeatureKey.partitions, (into, value) => (into.partitions = readWholeNumber(value, 1, MAX_PARTITIONS))],
  [FeatureKey.partitionBy, (into, value) => (into.partitionBy = readMessageKey(value))],
  [FeatureKey.partition, (into, value) => (into.partition = readWholeNumber(value, 0, MAX_PARTITIONS - 1))],
  [REMOTE_KEY, readRemoteKey],
  [FeatureKey.deadLetterSubject, (into, value) => (into.deadLetterSubject = readTargetSubject(value))],
];

const CONSUMER_KEYS: Keys<ConsumerFeatures> = [
  [FeatureKey.nakBackoff, (into, value) => (into.nakBackoffMicros = readBackoffMicros(value))],
  [FeatureKey.orderBy, (into, value) => (into.orderBy = readMessageKey(value))],
  [FeatureKey.ignoreDelays, (into, value) => (into.ignoreDelays = readSwitch(value))],
  [FeatureKey.deadLetterSubject, (into, value) => (into.deadLetterSubject = readTargetSubject(value))],
];

const MAX_TARGET_SUBJECT_BYTES = 1024;

/** Throws the refusal of a wrong value or an unknown key. */
export function streamFeatures(metadata: Record<string, string>): StreamFeatures {
  return readFeatures(metadata, STREAM_KEYS, "streamInvalid", "stream");
}

export function consumerFeatures(metadata: Record<string, string>): ConsumerFeatures {
  return readFeatures(metadata, CONSUMER_KEYS, "consumerInvalid", "consumer");
}

function readFeatures<Features extends object>(
  metadata: Record<string, string>,
  keys: Keys<Features>,
  failure: Failure,
  asset: string,
): Features {
  const features = {} as Features;
  for (const [key, value] of Object.entries(metadata)) {
    if (!/^\s*millrace\./i.test(key)) continue;
    const [known, read] = keys.find(([name]) => (typeof name === "string" ? name === key : name.test(key))) ?? [];
    if (!read) throw new BrokerError(failure, `the metadata key ${JSON.stringify(key)} is unknown for a ${asset}`);
    try {
      read(features, value, (known instanceof RegExp && known.exec(key)) || undefined);
    } catch (error) {
      throw error instanceof WrongValue ? new BrokerError(failure, `${key} ${error.message}`) : error;
    }
  }
  return features;
}

function readTargetSubject(value: string): string {
  if (!isPublishable(value)) throw new WrongValue("must be a subject without wildcards");
  if (Buffer.byteLength(value) > MAX_TARGET_SUBJECT_BYTES)
    throw new WrongValue(`may have at most ${MAX_TARGET_SUBJECT_BYTES} bytes`);
  return value;
}

function readBackoffMicros(value: string): number[] {
  return value.split(",").map((step) => {
    const nanos = parseDuration(step.trim()) ?? -1;
    if (nanos < 0) throw new WrongValue("must be durations separated by commas, such as 1s,2s,5s");
    return Math.ceil(nanosToMicros(nanos));
  });
}

function readSwitch(value: string): boolean {
  if (value !== "true" && value !== "false") throw new WrongValue("must be true or false");
  return value === "true";
}

function readWholeNumber(value: string, least: number, most: number): number {
  if (/^(0|[1-9]\d*)$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
  throw new WrongValue(`must be a whole number from ${least} to ${most}`);
}

function readMessageKey(value: string): string {
  if (!MESSAGE_KEY_PATTERN.test(value)) throw new WrongValue(MESSAGE_KEY_RULE);
  return value;
}
