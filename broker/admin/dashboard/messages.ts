import { textOfBytes } from "../../model/bytes.ts";
import { MAX_SHOWN_BYTES, MESSAGES_PER_PAGE } from "../../model/dashboard-contract.ts";
import type { MessagePage, PagePosition, ShownMessage } from "../../model/dashboard-contract.ts";
import { deathOf } from "../../model/dead-letter.ts";
import { unless } from "../../model/errors.ts";
import type { MessageCopy, MessageQuery } from "../../model/requests.ts";
import type { AccountStreams } from "../../service/streams.ts";
import { Headers } from "../../stream/headers.ts";

/** Messages come whole from their leader, so a page of large ones ends early. */
const MAX_READ_BYTES = 8 * 1024 * 1024;

export interface MessageChoice extends PagePosition {
  stream: string;
  subject: string;
}

type Search = (sequence: number) => Promise<MessageCopy | undefined>;

/** Reads without a consumer, which a work queue would refuse and an interest stream would count. */
export async function readPage(streams: AccountStreams, choice: MessageChoice): Promise<MessagePage> {
  const { stream, subject: filter, from, before } = choice;
  const { firstSequence, lastSequence } = (await streams.call(stream, "info", {})).state;
  let readBytes = 0;
  const get = async (query: MessageQuery): Promise<MessageCopy | undefined> => {
    const copy = await unless("messageNotFound", streams.call(stream, "getMessage", query));
    if (copy) readBytes += copy.headersBase64.length + copy.bodyBase64.length;
    return copy;
  };
  const next: Search = (fromSequence) => get({ kind: "next", filter, fromSequence, fromTimeMicros: 0 });
  const previous: Search = (sequence) => lastBetween(next, firstSequence, Math.min(sequence - 1, lastSequence));

  const messages: ShownMessage[] = [];
  let copy = await (from ? next(from) : before ? previous(before) : get({ kind: "last", filter }));
  while (copy) {
    messages.push(shown(copy));
    if (messages.length === MESSAGES_PER_PAGE || readBytes >= MAX_READ_BYTES) break;
    copy = await (from ? next(copy.sequence + 1) : previous(copy.sequence));
  }
  return { messages: from ? messages : messages.reverse(), firstSequence, lastSequence };
}

/** A stream is searched only forwards, so this steps back twice as far each time, and then halves what is left. */
async function lastBetween(next: Search, low: number, high: number): Promise<MessageCopy | undefined> {
  let found: MessageCopy | undefined;
  for (let step = 1; low <= high; step *= 2) {
    const probe = found ? Math.ceil((low + high) / 2) : Math.max(low, high - step + 1);
    const copy = await next(probe);
    if (copy && copy.sequence <= high) [found, low] = [copy, copy.sequence + 1];
    else high = probe - 1;
  }
  return found;
}

function shown({ sequence, timeMicros, subject, headersBase64, bodyBase64 }: MessageCopy): ShownMessage {
  const block = Buffer.from(headersBase64, "base64").toString("latin1");
  const headers = new Headers(block);
  const body = Buffer.from(bodyBase64, "base64");
  return {
    sequence,
    timeMs: timeMicros / 1000,
    subject,
    headers: new Headers(block.slice(0, MAX_SHOWN_BYTES)).lines.map(textOfBytes),
    bodyBase64: body.toString("base64", 0, MAX_SHOWN_BYTES),
    bodyBytes: body.length,
    letter: deathOf((name) => textOfBytes(headers.get(name))),
  };
}
