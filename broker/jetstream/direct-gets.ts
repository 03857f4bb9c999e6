import { Slice } from "../model/bytes.ts";
import { bodyTextOf, type Message } from "../model/message.ts";
import type { DirectQuery } from "../model/requests.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountStreams } from "../service/streams.ts";
import { needsHigherLevel } from "../model/api/api-level.ts";
import { decode, record } from "../model/api/codec.ts";
import { directQueryOf, GET_FIELDS, isContradictory, selectsOne, type GetRequest } from "./message-query.ts";
import type { Outlet, Status } from "./outlet.ts";
import { API_LEVEL_TOO_LOW } from "./statuses.ts";
import { Tokens } from "./tokens.ts";

export const DIRECT_GET_PREFIX = "$JS.API.DIRECT.GET.";

const DOT = 0x2e;
const STAR = 0x2a;
const TAIL = 0x3e;

const REQUEST = record(GET_FIELDS, "skip");
const NOTHING: Partial<GetRequest> = {};
const EMPTY: Status = { line: "408 Empty Request" };
const MALFORMED: Status = { line: "408 Malformed Request" };
const BAD: Status = { line: "408 Bad Request" };

export class DirectGets {
  readonly #streams: AccountStreams;
  readonly #outlet: Outlet;
  readonly #tokens = new Tokens();
  readonly #stream = new Slice();
  readonly #subject = new Slice();

  constructor(streams: AccountStreams, outlet: Outlet) {
    this.#streams = streams;
    this.#outlet = outlet;
  }

  receive(message: Message, publisher: Publisher | undefined): void {
    const { reply } = message;
    if (reply.length === 0) return;
    if (needsHigherLevel(message)) return this.#outlet.status(reply, API_LEVEL_TOO_LOW);
    if (message.payload.length === message.headerLength && this.#getLast(message, publisher)) return;
    const request = readRequest(message);
    if (!request) return this.#outlet.status(reply, MALFORMED);
    const tokens = this.#tokens.start(message.subject, DIRECT_GET_PREFIX);
    const stream = tokens.next();
    const query = queryOf(request, tokens.rest());
    if ("line" in query) return this.#outlet.status(reply, query);
    const bodyOnly = request.bodyOnly ?? false;
    this.#streams.command(stream, { kind: "directGet", reply: reply.byteString(), query, bodyOnly }, publisher);
  }

  /** Takes what a key-value get sends: a plain subject after the stream's name. Says whether it was that. */
  #getLast({ subject: { region, start, end }, reply }: Message, publisher: Publisher | undefined): boolean {
    const { bytes } = region;
    const streamStart = start + DIRECT_GET_PREFIX.length;
    let streamEnd = streamStart;
    while (streamEnd < end && bytes[streamEnd] !== DOT) streamEnd++;
    if (streamEnd + 1 >= end) return false;
    for (let at = streamEnd + 1; at < end; at++) if (bytes[at] === STAR || bytes[at] === TAIL) return false;
    const stream = this.#stream.set(region, streamStart, streamEnd);
    return this.#streams.getLast(stream, this.#subject.set(region, streamEnd + 1, end), reply, publisher);
  }
}

function readRequest(message: Message): Partial<GetRequest> | undefined {
  if (message.payload.length === message.headerLength) return NOTHING;
  try {
    return decode(REQUEST, bodyTextOf(message));
  } catch {
    return undefined;
  }
}

/** A subject in the request's own subject is what permissions saw, so the body may not select anything else. */
function queryOf(request: Partial<GetRequest>, subject: string): DirectQuery | Status {
  const selects = selectsOne(request) || Boolean(request.lastOfEach?.length);
  if (subject !== "") {
    const more = selects || request.batch || request.upToSequence || request.upToTime;
    return more ? BAD : { kind: "last", filter: subject };
  }
  if (!selects) return EMPTY;
  return isContradictory(request) ? BAD : directQueryOf(request);
}
