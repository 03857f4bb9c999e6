import type { ConsumerInfo } from "@nats-io/jetstream";
import type { ExplainedConsumer } from "../model/api/overview-json.ts";
import { formatCount } from "../model/format.ts";
import { CONSUMER_SETTINGS, withFilterList } from "./consumer-settings.ts";
import type { Columns } from "./listing.ts";
import { settingsInUse } from "./settings.ts";
import { describeGroup } from "./stream-report.ts";

export const CONSUMER_COLUMNS: Columns<ConsumerInfo> = {
  NAME: ({ name }) => name,
  STREAM: ({ stream_name: stream }) => stream,
  MODE: ({ config }) => (config.deliver_subject ? "push" : "pull"),
  UNDELIVERED: (info) => formatCount(info.num_pending),
  UNACKED: (info) => formatCount(info.num_ack_pending),
  REDELIVERED: (info) => formatCount(info.num_redelivered),
  STATE: describeActivity,
};

export const EXPLAINED_COLUMNS: Columns<ExplainedConsumer> = {
  NAME: ({ name }) => name,
  STREAM: ({ stream_name: stream }) => stream,
  UNDELIVERED: ({ num_pending: count = 0 }) => formatCount(count),
  UNACKED: ({ num_ack_pending: count = 0 }) => formatCount(count),
  REDELIVERED: ({ num_redelivered: count = 0 }) => formatCount(count),
  STATE: ({ state, findings: [{ kind }] }) => (kind === state ? state : `${state}: ${kind}`).replaceAll("_", " "),
};

export function describeConsumer(info: ConsumerInfo): string[][] {
  const { config, delivered, ack_floor: floor } = info;
  return [
    ["Consumer", info.name],
    ["Stream", info.stream_name],
    ["Mode", CONSUMER_COLUMNS.MODE(info)],
    ["Deliver", String(config.opt_start_seq ?? config.opt_start_time ?? config.deliver_policy)],
    ...settingsInUse(withFilterList(config), CONSUMER_SETTINGS),
    ["State", describeActivity(info)],
    ["Undelivered", formatCount(info.num_pending)],
    ["Unacked", formatCount(info.num_ack_pending)],
    ["Redelivered", formatCount(info.num_redelivered)],
    ["Last delivered", describePosition(delivered)],
    ["Acked up to", describePosition(floor)],
    ...describeGroup(info.cluster),
  ];
}

function describeActivity({ config, paused, push_bound: isBound, num_waiting: pulls }: ConsumerInfo): string {
  if (paused) return `paused until ${config.pause_until}`;
  if (config.deliver_subject) return isBound ? "subscribed" : "no subscriber";
  return pulls > 0 ? `${formatCount(pulls)} pulling` : "nobody pulling";
}

function describePosition({
  consumer_seq: count,
  stream_seq: sequence,
  last_active: time,
}: ConsumerInfo["delivered"]): string {
  return count === 0 ? "none" : `sequence ${sequence}${time ? ` at ${time}` : ""}`;
}
