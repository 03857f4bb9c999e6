import type { Notice, Unfilled } from "../model/outputs.ts";
import { formatGoDuration } from "../model/time-text.ts";
import type { Status } from "./outlet.ts";

export const API_LEVEL_TOO_LOW: Status = { line: "412 Required Api Level" };

export function statusOf(notice: Notice, stream: string): Status {
  switch (notice.kind) {
    case "heartbeat": {
      const headers = { "Nats-Last-Consumer": notice.consumerSequence, "Nats-Last-Stream": notice.streamSequence };
      const stalled = notice.stalledOn && {
        "Nats-Consumer-Stalled": flowReply(stream, notice.consumer, notice.stalledOn),
      };
      return { line: "100 Idle Heartbeat", headers: { ...headers, ...stalled } };
    }
    case "flowControl":
      return { line: "100 FlowControl Request", reply: flowReply(stream, notice.consumer, notice.token) };
    case "endOfBatch": {
      const headers = { "Nats-Num-Pending": notice.pending, "Nats-Last-Sequence": notice.lastSequence };
      const upTo = notice.upToSequence > 0 && { "Nats-UpTo-Sequence": notice.upToSequence };
      return { line: "204 EOB", headers: { ...headers, ...upTo } };
    }
    case "badRequest":
      return { line: `400 Bad Request - ${notice.why}` };
    case "noMessages":
      return { line: "404 No Messages" };
    case "messageNotFound":
      return { line: "404 Message Not Found" };
    case "noResults":
      return { line: "404 No Results" };
    case "expired":
      return ended("408 Request Timeout", notice.unfilled);
    case "requestsPending":
      return { line: "408 Requests Pending" };
    case "tooManyWaiting":
      return { line: "409 Exceeded MaxWaiting" };
    case "batchTooLarge":
      return { line: `409 Exceeded MaxRequestBatch of ${notice.limit}` };
    case "bytesTooLarge":
      return { line: `409 Exceeded MaxRequestMaxBytes of ${notice.limit}` };
    case "expiryTooLong":
      return { line: `409 Exceeded MaxRequestExpires of ${formatGoDuration(notice.limitNs)}` };
    case "messageTooLarge":
      return ended("409 Message Size Exceeds MaxBytes", notice.unfilled);
    case "batchCompleted":
      return ended("409 Batch Completed", notice.unfilled);
    case "pushBased":
      return { line: "409 Consumer is push based" };
    case "consumerDeleted":
      return { line: "409 Consumer Deleted" };
    case "leadershipChanged":
      return ended("409 Leadership Change", notice.unfilled);
    case "shuttingDown":
      return ended("409 Server Shutdown", notice.unfilled);
    case "tooManyResults":
      return { line: "413 Too Many Results" };
    case "pinLost":
      return ended("423 Nats-Wrong-Pin-Id", notice.unfilled);
    case "wrongPin":
      return { line: "423 Nats-Pin-Id mismatch" };
    case "lease":
    case "noResponders":
      return { line: "503" };
  }
}

function ended(line: string, { messages, bytes }: Unfilled): Status {
  return { line, headers: { "Nats-Pending-Messages": messages, "Nats-Pending-Bytes": bytes } };
}

function flowReply(stream: string, consumer: string, token: string): string {
  return `$JS.FC.${stream}.${consumer}.${token}`;
}
