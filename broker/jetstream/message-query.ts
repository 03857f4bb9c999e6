import type { DirectQuery, MessageQuery } from "../model/requests.ts";
import { parseTimeMicros } from "../model/time-text.ts";
import { flag, integer, list, text, time, unsigned, type Fields } from "../model/api/codec.ts";

/** The request that `STREAM.MSG.GET` and `DIRECT.GET` share. */
export interface GetRequest {
  sequence: number;
  lastOf: string;
  nextOf: string;
  startTime: string;
  batch: number;
  maxBytes: number;
  lastOfEach: string[];
  upToSequence: number;
  upToTime: string;
  bodyOnly: boolean;
}

export const GET_FIELDS: Fields<GetRequest> = {
  sequence: ["seq", unsigned],
  lastOf: ["last_by_subj", text],
  nextOf: ["next_by_subj", text],
  startTime: ["start_time", time],
  batch: ["batch", integer],
  maxBytes: ["max_bytes", integer],
  lastOfEach: ["multi_last", list(text)],
  upToSequence: ["up_to_seq", unsigned],
  upToTime: ["up_to_time", time],
  bodyOnly: ["no_hdr", flag],
};

export function selectsOne({ sequence, lastOf, nextOf, startTime }: Partial<GetRequest>): boolean {
  return Boolean(sequence || lastOf || nextOf || startTime);
}

export function isContradictory(request: Partial<GetRequest>): boolean {
  const { sequence, lastOf, nextOf, startTime, batch, lastOfEach, upToSequence, upToTime } = request;
  return Boolean(
    (lastOf && (sequence || startTime || nextOf || batch || lastOfEach?.length)) ||
    (sequence && startTime) ||
    (nextOf && lastOfEach?.length) ||
    (upToSequence && upToTime),
  );
}

export function messageQueryOf({ sequence = 0, lastOf, nextOf, startTime }: Partial<GetRequest>): MessageQuery {
  if (lastOf) return { kind: "last", filter: lastOf };
  if (!nextOf && !startTime) return { kind: "sequence", sequence };
  return { kind: "next", filter: nextOf || ">", fromSequence: sequence, fromTimeMicros: boundOf(startTime) };
}

export function directQueryOf(request: Partial<GetRequest>): DirectQuery {
  const { sequence: fromSequence = 0, nextOf, startTime, lastOfEach = [], upToSequence = 0, upToTime } = request;
  const batch = Math.max(request.batch ?? 0, 0);
  const maxBytes = Math.max(request.maxBytes ?? 0, 0);
  if (lastOfEach.length > 0) {
    const upToTimeMicros = boundOf(upToTime);
    return { kind: "lastOfEach", filters: lastOfEach, fromSequence, upToSequence, upToTimeMicros, batch, maxBytes };
  }
  if (batch === 0) return messageQueryOf(request);
  return { kind: "batch", filter: nextOf || ">", fromSequence, fromTimeMicros: boundOf(startTime), batch, maxBytes };
}

/** 0 stands for no bound, so a time before 1970 becomes the first instant after it. */
function boundOf(text: string | undefined): number {
  return text ? Math.max(1, parseTimeMicros(text) ?? 0) : 0;
}
