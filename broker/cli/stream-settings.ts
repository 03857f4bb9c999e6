import { FeatureKey } from "../model/features.ts";
import { positiveCount } from "./flag-values.ts";
import { addWords, nonEmpty, oneOf, wholeNumber } from "./flag-values.ts";
import { COUNT, DESCRIPTION, DURATION, METADATA, readBy, SIZE, SWITCH, TEXT, WORDS } from "./settings.ts";
import type { Setting, ValueKind } from "./settings.ts";

type Origin = { name: string };

const SOURCES: ValueKind = {
  read: (text, earlier: Origin[] = []) => [...earlier, ...addWords(text).map((name) => ({ name }))],
  show: (sources?: Origin[]) => sources?.map(({ name }) => name).join(" ") || "none",
  // A source that stays keeps its filter, its start and its remote.
  combine: (current: Origin[] | undefined, given: Origin[]) =>
    given.flatMap((source) => {
      const kept = current?.filter(({ name }) => name === source.name) ?? [];
      return kept.length > 0 ? kept : [source];
    }),
};

export const STORAGE: Setting = {
  flags: "--storage <kind>",
  help: "file or memory (default: file)",
  kind: readBy(oneOf(["file", "memory"], { f: "file", m: "memory" })),
  path: ["storage"],
  fixed: true,
};

export const REPLICAS: Setting = {
  flags: "--replicas <number>",
  help: "how many brokers keep a copy",
  kind: readBy(positiveCount),
  path: ["num_replicas"],
};

export const SUBJECTS: Setting = {
  flags: "--subjects <subjects>",
  help: "what it stores, separated by commas; repeatable",
  kind: WORDS,
  path: ["subjects"],
};

export const DEAD_LETTER_SUBJECT: Setting = {
  flags: "--dead-letter-subject <subject>",
  help: "where messages go that nobody could process: a subject of another stream",
  kind: TEXT,
  path: ["metadata", FeatureKey.deadLetterSubject],
};

/** Those that a stream's info always shows, in words of its own. */
// prettier-ignore
const MAIN_SETTINGS: readonly Setting[] = [
  SUBJECTS,
  DESCRIPTION,
  STORAGE,
  REPLICAS,
  { flags: "--retention <policy>", path: ["retention"], help: "limits, interest or workqueue",
    kind: readBy(oneOf(["limits", "interest", "workqueue"], { work: "workqueue", workq: "workqueue" })) },
  { flags: "--discard <which>", path: ["discard"], help: "at a limit, drop the old or refuse the new",
    kind: readBy(oneOf(["old", "new"])) },
  { flags: "--max-msgs <number>", path: ["max_msgs"], kind: COUNT, help: "most messages; -1 for no limit" },
  { flags: "--max-msgs-per-subject <number>", path: ["max_msgs_per_subject"], kind: COUNT, help: "most of one subject" },
  { flags: "--max-bytes <size>", path: ["max_bytes"], kind: SIZE, help: "most bytes" },
  { flags: "--max-age <duration>", path: ["max_age"], kind: DURATION, help: "how long a message is kept" },
  { flags: "--dupe-window <duration>", path: ["duplicate_window"], kind: DURATION,
    help: "how long a Nats-Msg-Id is remembered" },
  { flags: "--mirror <stream>", path: ["mirror", "name"], kind: readBy(nonEmpty), fixed: true,
    help: "be a copy of this stream" },
  { flags: "--source <streams>", path: ["sources"], kind: SOURCES,
    help: "also take the messages of these streams; repeatable" },
];

// prettier-ignore
export const FURTHER_STREAM_SETTINGS: readonly Setting[] = [
  { flags: "--max-msg-size <size>", path: ["max_msg_size"], kind: SIZE, help: "the largest message" },
  { flags: "--max-consumers <number>", path: ["max_consumers"], kind: COUNT, help: "most consumers" },
  { flags: "--discard-per-subject", path: ["discard_new_per_subject"], kind: SWITCH,
    help: "with --discard new, also refuse at a subject's limit" },
  { flags: "--compression <kind>", path: ["compression"], kind: readBy(oneOf(["none", "s2"])), help: "none or s2" },
  { flags: "--first-sequence <number>", path: ["first_seq"], kind: readBy(wholeNumber), fixed: true,
    help: "the sequence of the first message" },
  { flags: "--tag <tags>", path: ["placement", "tags"], kind: WORDS, help: "only on brokers with these tags; repeatable" },
  { flags: "--allow-rollup", path: ["allow_rollup_hdrs"], kind: SWITCH, help: "let a message replace earlier ones" },
  { flags: "--deny-delete", path: ["deny_delete"], kind: SWITCH, help: "refuse to delete single messages, for good" },
  { flags: "--deny-purge", path: ["deny_purge"], kind: SWITCH, help: "refuse purges, for good" },
  { flags: "--allow-direct", path: ["allow_direct"], kind: SWITCH, help: "answer direct gets, as a new stream does" },
  { flags: "--allow-mirror-direct", path: ["mirror_direct"], kind: SWITCH, help: "answer them for the mirrored stream" },
  { flags: "--allow-msg-ttl", path: ["allow_msg_ttl"], kind: SWITCH, help: "honour the Nats-TTL header" },
  { flags: "--allow-schedules", path: ["allow_msg_schedules"], kind: SWITCH, help: "take scheduled messages" },
  { flags: "--allow-batch", path: ["allow_atomic"], kind: SWITCH, help: "take atomic batches" },
  { flags: "--allow-fast", path: ["allow_batched"], kind: SWITCH, help: "take fast batches" },
  { flags: "--allow-counter", path: ["allow_msg_counter"], kind: SWITCH, fixed: true, help: "hold counters" },
  { flags: "--subject-del-markers-ttl <duration>", path: ["subject_delete_marker_ttl"], kind: DURATION,
    help: "mark a subject for this long when its last message expires" },
  { flags: "--transform-source <filter>", path: ["subject_transform", "src"], kind: TEXT,
    help: "rename these subjects before storing" },
  { flags: "--transform-destination <subject>", path: ["subject_transform", "dest"], kind: TEXT, help: "their new name" },
  { flags: "--republish-source <filter>", path: ["republish", "src"], kind: TEXT,
    help: "publish these messages again once they are stored" },
  { flags: "--republish-destination <subject>", path: ["republish", "dest"], kind: TEXT, help: "where to publish them" },
  { flags: "--republish-headers", path: ["republish", "headers_only"], kind: SWITCH, help: "without their bodies" },
  METADATA,
  DEAD_LETTER_SUBJECT,
  { flags: "--partitions <number>", path: ["metadata", FeatureKey.partitions], fixed: true,
    kind: readBy((text) => String(positiveCount(text))), help: "split it into this many streams, each with a leader" },
  { flags: "--partition-by <key>", path: ["metadata", FeatureKey.partitionBy], kind: TEXT, fixed: true,
    label: "Partitioned by",
    help: "what chooses the partition: subject, token:N or header:NAME" },
];

export const STREAM_SETTINGS: readonly Setting[] = [...MAIN_SETTINGS, ...FURTHER_STREAM_SETTINGS];
