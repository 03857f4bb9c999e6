import type { ByteWriter } from "../model/byte-writer.ts";
import { copyBytes, Slice, type ByteString } from "../model/bytes.ts";
import { Message } from "../model/message.ts";

const SPACE = 0x20;
/** As little-endian numbers. */
const MSG_AND_SPACE = 0x2047534d;
const CRLF = 0x0a0d;

/** Writes MSG or HMSG, and returns the size of its payload. A client without headers gets the body alone. */
export function encodeMessage(writer: ByteWriter, sid: ByteString, message: Message, withHeaders: boolean): number {
  const { subject, reply, payload } = message;
  const headerLength = withHeaders ? message.headerLength : 0;
  const payloadStart = payload.start + message.headerLength - headerLength;
  const size = payload.end - payloadStart;
  const subjectLength = subject.length;
  const replyLength = reply.length;

  if (headerLength > 0) writer.u8(0x48);
  let at = writer.claim(6 + subjectLength + sid.length + (replyLength > 0 ? replyLength + 1 : 0));
  const region = writer.region;
  const bytes = region.bytes;
  region.view.setUint32(at, MSG_AND_SPACE, true);
  copyBytes(subject.region, subject.start, subject.end, region, at + 4);
  at += 4 + subjectLength;
  bytes[at++] = SPACE;
  for (let offset = 0; offset < sid.length; offset++) bytes[at++] = sid.charCodeAt(offset);
  bytes[at++] = SPACE;
  if (replyLength > 0) {
    copyBytes(reply.region, reply.start, reply.end, region, at);
    bytes[at + replyLength] = SPACE;
  }
  if (headerLength > 0) {
    writer.digits(headerLength);
    writer.u8(SPACE);
  }
  writer.digits(size);

  at = writer.claim(size + 4);
  writer.region.view.setUint16(at, CRLF, true);
  copyBytes(payload.region, payloadStart, payload.end, writer.region, at + 2);
  writer.region.view.setUint16(at + 2 + size, CRLF, true);
  return size;
}

/** The status that tells a requester at once that nobody listens. */
export function noRespondersTo(request: Message): Message {
  const status = new Message();
  const headers = Slice.ofByteString(`NATS/1.0 503\r\nNats-Subject: ${request.subject.byteString()}\r\n\r\n`);
  status.subject.pointAt(request.reply);
  status.payload.pointAt(headers);
  status.headerLength = headers.length;
  return status;
}
