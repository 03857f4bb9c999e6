import type { BrokerError } from "../model/errors.ts";
import type {
  ConsumerInfo,
  ConsumerPosition,
  GroupInfo,
  ScheduleStatus,
  SequenceRange,
  StreamInfo,
  StreamState,
} from "../model/info.ts";
import { RawJson } from "../model/json.ts";
import { msToNanos } from "../model/nanos.ts";
import type { SubjectPage } from "../model/requests.ts";
import { formatTimeMicros, NEVER } from "../model/time-text.ts";
import { writeConsumerConfig } from "../model/api/consumer-config-json.ts";
import type { JetStreamOptions } from "./options.ts";
import { writeOriginStatuses } from "../model/api/origin-json.ts";
import { writeStreamConfig } from "../model/api/stream-config-json.ts";

const MAX_LOST_LISTED = 10_000;

export function writeNow({ clock }: JetStreamOptions): string {
  return formatTimeMicros(Math.floor(clock.nowMs() * 1000));
}

export function writeError(error: BrokerError): object {
  return { code: error.status, err_code: error.code, description: error.message };
}

export function writeStreamInfo(info: StreamInfo, options: JetStreamOptions, subjects?: SubjectPage): object {
  return {
    config: writeStreamConfig(info.config),
    created: formatTimeMicros(info.createdMicros),
    state: writeStreamState(info.state, subjects),
    ...writeOriginStatuses(info),
    dead_letters: info.deadLetters,
    schedules: info.schedules && writeSchedules(info.schedules),
    partitions: info.partitions?.map(({ name, state, group }) => ({
      name,
      messages: state.messages,
      leader: group.leader,
    })),
    domain: options.domain || undefined,
    cluster: options.clusterName ? writeGroup(info.group, options) : { leader: info.group.leader },
    ts: writeNow(options),
  };
}

export function writeStreamState(state: StreamState, subjects?: SubjectPage): object {
  return {
    messages: state.messages,
    bytes: state.bytes,
    first_seq: state.firstSequence,
    first_ts: writeTime(state.firstTimeMicros) ?? NEVER,
    last_seq: state.lastSequence,
    last_ts: writeTime(state.lastTimeMicros) ?? NEVER,
    num_subjects: state.subjectCount || undefined,
    subjects: subjects?.countsJson ? new RawJson(subjects.countsJson) : undefined,
    num_deleted: state.deletedCount || undefined,
    deleted: state.deleted?.length ? state.deleted : undefined,
    lost: state.lost && writeLost(state.lost),
    consumer_count: state.consumerCount,
  };
}

function writeSchedules({ count, nextMicros, problem }: ScheduleStatus): object {
  return { count, next: formatTimeMicros(nextMicros), problem };
}

/** `msgs` is what stock clients read, and `ranges` is complete. The sizes went with the messages. */
function writeLost(ranges: readonly SequenceRange[]): object {
  const msgs: number[] = [];
  for (const [first, last] of ranges) {
    for (let sequence = first; sequence <= last && msgs.length < MAX_LOST_LISTED; sequence++) msgs.push(sequence);
  }
  return { msgs, bytes: 0, ranges };
}

export function writeConsumerInfo(info: ConsumerInfo, options: JetStreamOptions): object {
  const groups = info.priorityGroups.map(({ group, pinId, pinnedMicros }) => ({
    group,
    pinned_client_id: pinId || undefined,
    pinned_ts: writeTime(pinnedMicros) ?? NEVER,
  }));
  return {
    stream_name: info.stream,
    name: info.config.name,
    created: formatTimeMicros(info.createdMicros),
    config: writeConsumerConfig(info.config),
    delivered: writePosition(info.delivered),
    ack_floor: writePosition(info.ackFloor),
    num_ack_pending: info.ackPending,
    num_redelivered: info.redelivered,
    num_waiting: info.waitingPulls,
    num_pending: info.pending,
    cluster: options.clusterName ? writeGroup(info.group, options) : undefined,
    push_bound: info.pushBound || undefined,
    paused: info.pauseRemainingMs > 0 || undefined,
    pause_remaining: msToNanos(info.pauseRemainingMs) || undefined,
    ts: writeNow(options),
    priority_groups: groups.length > 0 ? groups : undefined,
  };
}

export function writeFollowers({ followers }: GroupInfo): object[] {
  return followers.map((follower) => ({
    name: follower.name,
    current: follower.current,
    offline: follower.offline || undefined,
    active: msToNanos(follower.silentMs),
    lag: follower.lag || undefined,
    peer: follower.brokerId,
  }));
}

function writeGroup(group: GroupInfo, { clusterName }: JetStreamOptions): object {
  return {
    name: clusterName,
    raft_group: group.id,
    leader: group.leader || undefined,
    leader_since: writeTime(group.leaderSinceMicros),
    replicas: group.followers.length > 0 ? writeFollowers(group) : undefined,
  };
}

function writePosition(position: ConsumerPosition): object {
  return {
    consumer_seq: position.consumerSequence,
    stream_seq: position.streamSequence,
    last_active: writeTime(position.lastActiveMicros),
  };
}

function writeTime(micros: number): string | undefined {
  return micros === 0 ? undefined : formatTimeMicros(micros);
}
