import { textOfBytes } from "../../model/bytes.ts";
import { MAX_SHOWN_BYTES, MESSAGES_PER_PAGE } from "../../model/dashboard-contract.ts";
import type { MessagePage, ShownMessage } from "../../model/dashboard-contract.ts";
import { deathOf } from "../../model/dead-letter.ts";
import type { MessageCopy } from "../../model/requests.ts";
import { unless } from "../../service/manager.ts";
import type { AccountStreams } from "../../service/streams.ts";
import { Headers } from "../../stream/headers.ts";

/** Messages come whole from their leader, so a page of large ones ends early. */
const MAX_READ_BYTES = 8 * 1024 * 1024;

export interface MessageChoice {
  stream: string;
  filter: string;
  /** Undefined for the newest. */
  from: number | undefined;
}

/** Reads without a consumer, which a work queue would refuse and an interest stream would count. */
export async function readPage(streams: AccountStreams, { stream, filter, from }: MessageChoice): Promise<MessagePage> {
  const { firstSequence, lastSequence } = (await streams.call(stream, "info", {})).state;
  const messages: ShownMessage[] = [];
  let fromSequence = from ?? (await startOfNewest(streams, stream, filter));
  for (let readBytes = 0; messages.length < MESSAGES_PER_PAGE && readBytes < MAX_READ_BYTES; ) {
    const query = { kind: "next", filter, fromSequence, fromTimeMicros: 0 } as const;
    const copy = await unless("messageNotFound", streams.call(stream, "getMessage", query));
    if (!copy) break;
    messages.push(shown(copy));
    readBytes += copy.headersBase64.length + copy.bodyBase64.length;
    fromSequence = copy.sequence + 1;
  }
  return { messages, firstSequence, lastSequence };
}

async function startOfNewest(streams: AccountStreams, stream: string, filter: string): Promise<number> {
  const last = await unless("messageNotFound", streams.call(stream, "getMessage", { kind: "last", filter }));
  return Math.max(1, (last?.sequence ?? 0) - MESSAGES_PER_PAGE + 1);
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
