import type { Slice } from "../model/bytes.ts";
import { bodyTextOf, type Message } from "../model/message.ts";
import type { PullRequest } from "../model/requests.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountStreams } from "../service/streams.ts";
import { needsHigherLevel } from "../model/api/api-level.ts";
import { decode, duration, flag, integer, record, text } from "../model/api/codec.ts";
import type { Outlet } from "./outlet.ts";
import { API_LEVEL_TOO_LOW } from "./statuses.ts";
import { Tokens } from "./tokens.ts";

export const PULL_PREFIX = "$JS.API.CONSUMER.MSG.NEXT.";

const LOWEST_PRIORITY = 9;

const REQUEST = record<PullRequest>(
  {
    batch: ["batch", integer],
    maxBytes: ["max_bytes", integer],
    expiresNs: ["expires", duration],
    heartbeatNs: ["idle_heartbeat", duration],
    noWait: ["no_wait", flag],
    group: ["group", text],
    minPending: ["min_pending", integer],
    minAckPending: ["min_ack_pending", integer],
    pinId: ["id", text],
    priority: ["priority", integer],
  },
  "skip",
);

export class Pulls {
  readonly #streams: AccountStreams;
  readonly #outlet: Outlet;
  readonly #tokens = new Tokens();
  /** Clients repeat one body, and reading it costs more than serving a small pull. */
  #lastBody = "";
  #lastRequest: PullRequest = readPull("");

  constructor(streams: AccountStreams, outlet: Outlet) {
    this.#streams = streams;
    this.#outlet = outlet;
  }

  receive(message: Message, publisher: Publisher | undefined): void {
    if (needsHigherLevel(message)) return this.#outlet.status(message.reply, API_LEVEL_TOO_LOW);
    const tokens = this.#tokens.start(message.subject, PULL_PREFIX);
    this.pull(tokens.next(), tokens.next(), message.reply, bodyTextOf(message), publisher);
  }

  pull(stream: string, consumer: string, reply: Slice, body: string, publisher: Publisher | undefined): void {
    if (reply.length === 0) return;
    if (body !== this.#lastBody) {
      try {
        this.#lastRequest = readPull(body);
        this.#lastBody = body;
      } catch (error) {
        return this.#outlet.status(reply, { line: `400 Bad Request - ${(error as Error).message}` });
      }
    }
    const request = this.#lastRequest;
    this.#streams.command(stream, { kind: "pull", consumer, reply: reply.byteString(), request }, publisher);
  }
}

/** A body is JSON or a bare batch size; anything else asks for one message. */
function readPull(body: string): PullRequest {
  const trimmed = body.trim();
  const given = trimmed.startsWith("{")
    ? decode(REQUEST, trimmed)
    : { batch: /^\d{1,15}$/.test(trimmed) ? +trimmed : 1 };
  const { batch = 1, maxBytes = 0, expiresNs = 0, heartbeatNs = 0, priority = 0 } = given;
  if (heartbeatNs > 0 && BigInt(heartbeatNs) * 2n > expiresNs) throw new Error("heartbeat value too large");
  if (priority < 0 || priority > LOWEST_PRIORITY) throw new Error(`Priority must be between 0 and ${LOWEST_PRIORITY}`);
  return {
    batch: Math.max(batch, 1),
    maxBytes: Math.max(maxBytes, 0),
    expiresNs: expiresNs < 0 ? 1 : expiresNs,
    heartbeatNs: heartbeatNs < 0 ? 0 : heartbeatNs,
    noWait: given.noWait ?? false,
    group: given.group ?? "",
    minPending: given.minPending ?? 0,
    minAckPending: given.minAckPending ?? 0,
    pinId: given.pinId ?? "",
    priority,
  };
}
