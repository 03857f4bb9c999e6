import { bytesOfText, Slice, type ByteString } from "../model/bytes.ts";
import { DEAD_HEADER_PREFIX, DeadHeader, type DeadLetter } from "../model/dead-letter.ts";
import { MessageRecord } from "../model/records.ts";
import { headersOf, type Headers } from "./headers.ts";

/** A message that has died this often ends, whatever the reasons. */
const MAX_HOPS = 32;

/**
 * What the target is to store, or undefined where a cycle ends. The record has no id, TTL or delay, so the headers
 * that ask for those are only text from here on.
 */
export function enveloped(message: MessageRecord, letter: DeadLetter, stream: string): MessageRecord | undefined {
  const headers = headersOf(message);
  const hops = Math.max(headers.sequence(DeadHeader.hops) ?? 0, 0);
  if (letter.reason === "redriven") return rebuilt(message, headers.get(DeadHeader.subject), headers, {});
  // The path names the streams that it has left since a consumer last saw it.
  const unseen = letter.reason === "expired" || letter.reason === "maxlen";
  const path = unseen ? headers.get(DeadHeader.path).split(" ").filter(Boolean) : [];
  if (hops >= MAX_HOPS || path.includes(bytesOfText(stream))) return undefined;
  return rebuilt(message, bytesOfText(letter.target), headers, {
    [DeadHeader.reason]: letter.reason,
    [DeadHeader.stream]: bytesOfText(stream),
    [DeadHeader.subject]: message.subject.byteString(),
    [DeadHeader.sequence]: String(letter.sequence),
    [DeadHeader.consumer]: bytesOfText(letter.consumer),
    [DeadHeader.deliveries]: String(letter.deliveries),
    [DeadHeader.hops]: String(hops + 1),
    [DeadHeader.path]: unseen ? [...path, bytesOfText(stream)].join(" ") : "",
  });
}

function rebuilt(
  { payload, headerLength }: MessageRecord,
  subject: ByteString,
  { block }: Headers,
  added: Record<string, ByteString>,
): MessageRecord {
  const [status, ...given] = block.split("\r\n");
  const lines = [
    ...given.filter((line) => line !== "" && !line.startsWith(DEAD_HEADER_PREFIX)),
    ...Object.entries(added).flatMap(([name, value]) => (value === "" ? [] : `${name}: ${value}`)),
  ];
  const headers = lines.length === 0 ? "" : [status || "NATS/1.0", ...lines, "", ""].join("\r\n");
  return MessageRecord.of(Slice.ofByteString(subject), headers, payload.buffer().subarray(headerLength));
}
