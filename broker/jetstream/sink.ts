import { ByteWriter, digitCount } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import type { BrokerError } from "../model/errors.ts";
import { Message, type StoredMessage } from "../model/message.ts";
import type { Delivery, Notice, Receipt, SinkFactory, StreamEvent, StreamSink } from "../model/outputs.ts";
import { isBrokerRequest } from "../routing/reserved-subjects.ts";
import type { SubjectSpace, SubjectSpaces } from "../routing/subject-space.ts";
import { AckSubjectWriter } from "./ack-subject.ts";
import { advisoryOf } from "./advisories.ts";
import { Captures } from "./captures.ts";
import { headerName, HeaderWriter } from "./header-writer.ts";
import { writeError } from "./info-json.ts";
import type { JetStreamOptions } from "./options.ts";
import { Outlet } from "./outlet.ts";
import { statusOf } from "./statuses.ts";

const STREAM = headerName("Nats-Stream");
const SUBJECT = headerName("Nats-Subject");
const SEQUENCE = headerName("Nats-Sequence");
const TIME_STAMP = headerName("Nats-Time-Stamp");
const NUM_PENDING = headerName("Nats-Num-Pending");
const LAST_SEQUENCE = headerName("Nats-Last-Sequence");
const MESSAGE_SIZE = headerName("Nats-Msg-Size");
const PIN_ID = headerName("Nats-Pin-Id");

export function createSinks(spaces: SubjectSpaces, options: JetStreamOptions): SinkFactory {
  // Shared, because it grows to the largest message: recipients copy what they keep.
  const headers = new HeaderWriter();
  return (account, stream) => new JetStreamSink(spaces.space(account), stream, headers, options);
}

/** One stream's outputs as NATS messages. What is sent per message makes no object and no string. */
class JetStreamSink implements StreamSink {
  readonly #space: SubjectSpace;
  readonly #stream: string;
  readonly #streamBytes: Slice;
  readonly #origin: { stream: string; domain: string | undefined };
  readonly #headers: HeaderWriter;
  readonly #outlet: Outlet;
  readonly #captures: Captures;
  readonly #ackSubjects: AckSubjectWriter;
  readonly #message = new Message();
  readonly #pubAck = new ByteWriter();
  readonly #pubAckPrefixLength: number;

  constructor(space: SubjectSpace, stream: string, headers: HeaderWriter, options: JetStreamOptions) {
    this.#space = space;
    this.#stream = stream;
    this.#streamBytes = Slice.ofText(stream);
    this.#origin = { stream, domain: options.domain || undefined };
    this.#headers = headers;
    this.#outlet = new Outlet(space, options);
    this.#captures = new Captures(space);
    this.#ackSubjects = new AckSubjectWriter(stream);
    this.#pubAck.bytes(Buffer.from(`${JSON.stringify(this.#origin).slice(0, -1)},"seq":`));
    this.#pubAckPrefixLength = this.#pubAck.length;
  }

  stored(reply: Slice, sequence: number, duplicate: boolean): void {
    const output = this.#pubAck;
    output.length = this.#pubAckPrefixLength;
    output.digits(sequence);
    output.byteString(duplicate ? ',"duplicate":true}' : "}");
    const message = this.#address(reply);
    message.payload.set(output.region, 0, output.length);
    this.#space.deliver(reply, message);
  }

  receipt(reply: Slice, receipt: Receipt): void {
    this.#outlet.answer(reply, JSON.stringify(this.#describe(receipt)));
  }

  refused(reply: Slice, error: BrokerError): void {
    this.#outlet.answer(reply, JSON.stringify({ error: writeError(error), stream: this.#stream, seq: 0 }));
  }

  confirmed(reply: Slice): void {
    const message = this.#address(reply);
    message.payload.clear();
    this.#space.deliver(reply, message);
  }

  delivered(delivery: Delivery): void {
    const { message: stored, headersOnly, pinId } = delivery;
    const message = this.#address(stored.subject);
    this.#ackSubjects.write(delivery, message.reply);
    if (headersOnly || pinId.length > 0) {
      this.#headers.begin(stored);
      if (pinId.length > 0) this.#headers.text(PIN_ID, pinId);
      if (headersOnly) this.#headers.number(MESSAGE_SIZE, bodyLength(stored));
      this.#headers.finish(stored, !headersOnly, message);
    } else {
      message.payload.pointAt(stored.payload);
      message.headerLength = stored.headerLength;
    }
    if (delivery.captured) this.#captures.deliver(delivery.target, message);
    else this.#space.deliver(delivery.target, message);
  }

  isBacklogged(target: Slice, cleared: () => void): boolean {
    return this.#captures.isBacklogged(target, cleared);
  }

  costOf(delivery: Delivery): number {
    const { message: stored, headersOnly, pinId } = delivery;
    const envelope = stored.subject.length + this.#ackSubjects.lengthOf(delivery);
    if (!headersOnly && pinId.length === 0) return envelope + stored.payload.length;
    const pin = pinId.length > 0 ? HeaderWriter.lineLength(PIN_ID, pinId.length) : 0;
    const body = headersOnly
      ? HeaderWriter.lineLength(MESSAGE_SIZE, digitCount(bodyLength(stored)))
      : bodyLength(stored);
    return envelope + HeaderWriter.baseLength(stored) + pin + body;
  }

  found(reply: Slice, stored: StoredMessage, bodyOnly: boolean, pending: number, previousSequence: number): void {
    const message = this.#address(reply);
    if (bodyOnly) {
      message.payload.set(stored.payload.region, stored.payload.start + stored.headerLength, stored.payload.end);
    } else {
      this.#beginWithOrigin(stored);
      if (pending >= 0) {
        this.#headers.number(NUM_PENDING, pending);
        this.#headers.number(LAST_SEQUENCE, previousSequence);
      }
      this.#headers.finish(stored, true, message);
    }
    this.#space.deliver(reply, message);
  }

  republished(subject: Slice, stored: StoredMessage, previousSequence: number, headersOnly: boolean): void {
    const message = this.#address(subject);
    this.#beginWithOrigin(stored);
    this.#headers.number(LAST_SEQUENCE, previousSequence);
    if (headersOnly) this.#headers.number(MESSAGE_SIZE, bodyLength(stored));
    this.#headers.finish(stored, !headersOnly, message);
    if (isBrokerRequest(subject)) this.#space.deliver(subject, message);
    else this.#space.publish(message);
  }

  notice(target: Slice, notice: Notice): void {
    this.#outlet.status(target, statusOf(notice, this.#stream));
  }

  event(event: StreamEvent): void {
    this.#outlet.advise(advisoryOf(event, this.#stream));
  }

  #address(subject: Slice): Message {
    const message = this.#message;
    message.subject.pointAt(subject);
    message.reply.clear();
    message.headerLength = 0;
    return message;
  }

  #beginWithOrigin(stored: StoredMessage): void {
    const headers = this.#headers;
    headers.begin(stored);
    headers.text(STREAM, this.#streamBytes);
    headers.text(SUBJECT, stored.subject);
    headers.number(SEQUENCE, stored.sequence);
    headers.time(TIME_STAMP, stored.timeMicros);
  }

  #describe(receipt: Receipt): object {
    switch (receipt.kind) {
      case "counter":
        return { ...this.#origin, seq: receipt.sequence, val: receipt.value };
      case "batch":
        return {
          ...this.#origin,
          seq: receipt.sequence,
          duplicate: receipt.duplicate || undefined,
          batch: receipt.batchId,
          count: receipt.count,
        };
      case "batchProgress":
        return { type: "ack", seq: receipt.batchSequence, msgs: receipt.every };
      case "batchGap":
        return { type: "gap", last_seq: receipt.expected, seq: receipt.received };
      case "batchError":
        return { type: "err", seq: receipt.batchSequence, error: writeError(receipt.error) };
    }
  }
}

function bodyLength(stored: StoredMessage): number {
  return stored.payload.length - stored.headerLength;
}
