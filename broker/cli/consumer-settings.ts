import { InvalidArgumentError } from "commander";
import { FeatureKey } from "../model/features.ts";
import { moment, oneOf } from "./flag-values.ts";
import { COUNT, DESCRIPTION, DURATION, METADATA, readBy, SIZE, SWITCH, TEXT, withSettings, WORDS } from "./settings.ts";
import type { ApiConfig, Setting } from "./settings.ts";
import { DEAD_LETTER_SUBJECT } from "./stream-settings.ts";

const DELIVER_POLICIES = new Map([
  ["all", "all"],
  ["last", "last"],
  ["new", "new"],
  ["next", "new"],
  ["subject", "last_per_subject"],
  ["last_per_subject", "last_per_subject"],
]);

// prettier-ignore
export const CONSUMER_SETTINGS: readonly Setting[] = [
  DESCRIPTION,
  { flags: "--filter <subjects>", path: ["filter_subjects"], kind: WORDS,
    help: "only these subjects, separated by commas; repeatable" },
  { flags: "--target <subject>", path: ["deliver_subject"], kind: TEXT, help: "push the messages to this subject" },
  { flags: "--deliver-group <group>", path: ["deliver_group"], kind: TEXT, help: "push them to this queue group" },
  { flags: "--ack <policy>", path: ["ack_policy"], kind: readBy(oneOf(["explicit", "all", "none"])), fixed: true,
    help: "explicit, all or none (default: explicit, and none with --target)" },
  { flags: "--wait <duration>", path: ["ack_wait"], kind: DURATION, label: "Ack wait",
    help: "how long to wait for an ack before delivering again" },
  { flags: "--max-deliver <number>", path: ["max_deliver"], kind: COUNT,
    help: "most deliveries of one message; -1 for no limit" },
  { flags: "--max-pending <number>", path: ["max_ack_pending"], kind: COUNT, label: "Max unacked",
    help: "most messages that wait for an ack; 0 for the broker's default, -1 for no limit" },
  { flags: "--replay <policy>", path: ["replay_policy"], kind: readBy(oneOf(["instant", "original"])), fixed: true,
    help: "instant, or at the original pace" },
  { flags: "--headers-only", path: ["headers_only"], kind: SWITCH, help: "deliver no bodies" },
  { flags: "--max-waiting <number>", path: ["max_waiting"], kind: COUNT, fixed: true, help: "most pulls that wait" },
  { flags: "--max-pull-batch <number>", path: ["max_batch"], kind: COUNT, help: "most messages in one pull" },
  { flags: "--max-pull-bytes <size>", path: ["max_bytes"], kind: SIZE, help: "most bytes in one pull" },
  { flags: "--max-pull-expire <duration>", path: ["max_expires"], kind: DURATION, help: "the longest wait of a pull" },
  { flags: "--heartbeat <duration>", path: ["idle_heartbeat"], kind: DURATION, fixed: true,
    help: "how often an idle push consumer shows that it is alive" },
  { flags: "--flow-control", path: ["flow_control"], kind: SWITCH, fixed: true,
    help: "push no faster than the subscriber reads; needs --heartbeat" },
  { flags: "--inactive-threshold <duration>", path: ["inactive_threshold"], kind: DURATION,
    help: "remove it after this long without use" },
  { flags: "--replicas <number>", path: ["num_replicas"], kind: COUNT, help: "its replicas; 0 for the stream's" },
  { flags: "--memory", path: ["mem_storage"], kind: SWITCH, fixed: true, help: "ask for its state to be kept in memory" },
  METADATA,
  DEAD_LETTER_SUBJECT,
  { flags: "--nak-backoff <durations>", path: ["metadata", FeatureKey.nakBackoff], kind: TEXT,
    help: "the waits after a first, second and later nak, such as 1s,10s,1m" },
  { flags: "--order-by <key>", path: ["metadata", FeatureKey.orderBy], kind: TEXT,
    help: "one message of a key at a time: subject, token:N or header:NAME" },
];

/** The fields that `--deliver` stands for. */
export function startingPoint(text: string): ApiConfig {
  if (DELIVER_POLICIES.has(text)) return { deliver_policy: DELIVER_POLICIES.get(text) };
  if (/^\d{1,15}$/.test(text)) return { deliver_policy: "by_start_sequence", opt_start_seq: Number(text) };
  try {
    return { deliver_policy: "by_start_time", opt_start_time: moment(text, "ago") };
  } catch {
    throw new InvalidArgumentError("It must be all, new, last, subject, a sequence, a duration such as 1h, or a time.");
  }
}

export function newConsumerConfig(name: string, flags: { deliver?: ApiConfig; target?: string }): ApiConfig {
  const defaults = { durable_name: name, deliver_policy: "all", ack_policy: flags.target ? "none" : "explicit" };
  return withSettings({ ...defaults, ...flags.deliver }, CONSUMER_SETTINGS, flags);
}

/** The API has one field for a lone filter and another for a list. The settings know only the list. */
export function withFilterList(config: object): ApiConfig {
  const { filter_subject: filter, ...rest } = config as ApiConfig;
  return filter ? { ...rest, filter_subjects: [filter] } : rest;
}
