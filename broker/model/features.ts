import { BrokerError, type Failure } from "./errors.ts";
import { readRemoteKey, REMOTE_KEY, type Remote } from "./remotes.ts";
import { hasWildcard, isValidFilter } from "./subjects.ts";
import { WrongValue } from "./wrong-value.ts";

// What JetStream lacks is set through `millrace.*` keys of a config's metadata, which every stock client can send.

export const FeatureKey = {
  deadLetterSubject: "millrace.dead_letter.subject",
} as const;

export interface StreamFeatures {
  remotes?: Map<string, Remote>;
  deadLetterSubject?: string;
}

export interface ConsumerFeatures {
  deadLetterSubject?: string;
}

/** Throws a `WrongValue`. `match` is that of the key's pattern, if it has one. */
type Reader<Features> = (into: Features, value: string, match: RegExpExecArray | undefined) => void;
type Keys<Features> = readonly [key: string | RegExp, read: Reader<Features>][];

const STREAM_KEYS: Keys<StreamFeatures> = [
  [REMOTE_KEY, readRemoteKey],
  [FeatureKey.deadLetterSubject, (into, value) => (into.deadLetterSubject = readTargetSubject(value))],
];

const CONSUMER_KEYS: Keys<ConsumerFeatures> = [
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
  if (!isValidFilter(value) || hasWildcard(value)) throw new WrongValue("must be a subject without wildcards");
  if (Buffer.byteLength(value) > MAX_TARGET_SUBJECT_BYTES)
    throw new WrongValue(`may have at most ${MAX_TARGET_SUBJECT_BYTES} bytes`);
  return value;
}
