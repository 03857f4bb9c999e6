import { Slice, type ByteString } from "../model/bytes.ts";
import { API_LEVEL } from "../model/compatibility.ts";
import { BrokerError } from "../model/errors.ts";
import type { Message } from "../model/message.ts";
import { MessageRecord } from "../model/records.ts";
import type { Timing } from "../model/schedule.ts";
import { Headers, scanHeaders } from "./headers.ts";

const REQUIRED_LEVEL = "Nats-Required-Api-Level";

/** A publish with headers that the stream must act on. It owns its bytes, since deciding on it may have to wait. */
export class Candidate {
  readonly subject: Slice;
  readonly reply: Slice;
  readonly headers: Headers;
  body: Buffer;
  /** 0 for none, and Infinity for never. */
  ttlSeconds = 0;
  /** The counter's value after this message. */
  count: string | undefined;
  /** Of a schedule. */
  timing: Timing | undefined;
  /** The subject of the schedule that it cancels. */
  cancels: ByteString | undefined;

  constructor(subject: Slice, { reply, payload, headerLength }: Pick<Message, "reply" | "payload" | "headerLength">) {
    const bytes = payload.buffer();
    this.subject = subject.clone();
    this.reply = reply.clone();
    this.headers = new Headers(bytes.toString("latin1", 0, headerLength));
    this.body = Buffer.from(bytes.subarray(headerLength));
  }

  get id(): Slice {
    return Slice.ofByteString(this.headers.get("Nats-Msg-Id"));
  }

  get rollup(): string {
    return this.headers.get("Nats-Rollup").toLowerCase();
  }

  /** A part of a batch may ask for an API level, in a header that is not stored. */
  checkApiLevel(): void {
    const level = this.headers.sequence(REQUIRED_LEVEL);
    if (level === undefined) return;
    if (level < 0 || level > API_LEVEL) throw new BrokerError("apiLevelTooLow");
    this.headers.set(REQUIRED_LEVEL, "");
  }

  toRecord(): MessageRecord {
    const { headers } = this;
    const record = MessageRecord.of(this.subject, headers.block, this.body);
    scanHeaders(record.payload, record.headerLength, record.id);
    record.marker = headers.isMarker;
    return record;
  }
}
