import { isDeepStrictEqual } from "node:util";
import type { DeadLetterStatus } from "../model/dead-letter.ts";
import type { ConsumerInfo, ConsumerPosition, ScheduleStatus, StreamInfo } from "../model/info.ts";
import { parentConfig } from "../model/partitions.ts";

// Sequences are added up like counts. They then name no message, but their differences still measure progress.

/** The partitions' infos are in order. */
export function totalOfStreams(infos: readonly StreamInfo[]): StreamInfo {
  const [first] = infos;
  const states = infos.map(({ state }) => state);
  const messages = sum(states, "messages");
  const deletedCount = sum(states, "deletedCount");
  const lastSequence = sum(states, "lastSequence");
  const firstTimes = states.filter((state) => state.messages > 0).map((state) => state.firstTimeMicros);
  const schedules = infos.flatMap((info) => info.schedules ?? []);
  const letters = infos.flatMap(({ deadLetters }) => deadLetters ?? []);
  return {
    config: parentConfig(first.config),
    createdMicros: first.createdMicros,
    group: first.group,
    ...(letters.length > 0 && { deadLetters: totalOfLetters(letters) }),
    ...(schedules.length > 0 && { schedules: totalOfSchedules(schedules) }),
    state: {
      messages,
      bytes: sum(states, "bytes"),
      firstSequence: lastSequence && lastSequence - messages - deletedCount + 1,
      firstTimeMicros: messages > 0 ? Math.min(...firstTimes) : 0,
      lastSequence,
      lastTimeMicros: most(states, "lastTimeMicros"),
      subjectCount: sum(states, "subjectCount"),
      deletedCount,
      consumerCount: Math.min(...states.map((state) => state.consumerCount)),
      ...(states.some((state) => state.unreadable) && { unreadable: true }),
    },
    partitions: infos.map(({ config, state, group }) => ({ name: config.name, state, group })),
  };
}

export function totalOfConsumers(stream: string, infos: readonly ConsumerInfo[]): ConsumerInfo {
  const [first] = infos;
  return {
    ...first,
    stream,
    delivered: totalOfPositions(infos.map(({ delivered }) => delivered)),
    ackFloor: totalOfPositions(infos.map(({ ackFloor }) => ackFloor)),
    ackPending: sum(infos, "ackPending"),
    redelivered: sum(infos, "redelivered"),
    waitingPulls: sum(infos, "waitingPulls"),
    pending: sum(infos, "pending"),
    pushBound: infos.every(({ pushBound }) => pushBound),
    pauseRemainingMs: most(infos, "pauseRemainingMs"),
    ...(infos.some(({ config }) => !isDeepStrictEqual(config, first.config)) && { diverged: true }),
  };
}

function totalOfLetters(statuses: readonly DeadLetterStatus[]): DeadLetterStatus {
  return { waiting: sum(statuses, "waiting"), bytes: sum(statuses, "bytes"), problem: firstProblem(statuses) };
}

function totalOfSchedules(statuses: readonly ScheduleStatus[]): ScheduleStatus {
  const nextMicros = Math.min(...statuses.map((status) => status.nextMicros));
  return { count: sum(statuses, "count"), nextMicros, problem: firstProblem(statuses) };
}

function firstProblem(statuses: readonly { problem?: string }[]): string | undefined {
  return statuses.find(({ problem }) => problem !== undefined)?.problem;
}

function totalOfPositions(positions: readonly ConsumerPosition[]): ConsumerPosition {
  return {
    consumerSequence: sum(positions, "consumerSequence"),
    streamSequence: sum(positions, "streamSequence"),
    lastActiveMicros: most(positions, "lastActiveMicros"),
  };
}

export function sum<Field extends string>(items: readonly Record<NoInfer<Field>, number>[], field: Field): number {
  return items.reduce((total, item) => total + item[field], 0);
}

function most<Field extends string>(items: readonly Record<NoInfer<Field>, number>[], field: Field): number {
  return Math.max(...items.map((item) => item[field]));
}
