import { Slice } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import { nanosToMs } from "../model/nanos.ts";
import { AckKind, Acknowledgement } from "../model/requests.ts";
import { parseGoDuration } from "../model/time-text.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountStreams } from "../service/streams.ts";
import { readAckSubject } from "./ack-subject.ts";
import { decode, duration, record } from "../model/api/codec.ts";
import type { Pulls } from "./pulls.ts";

const ACK = Slice.ofText("+ACK");
const OK = Slice.ofText("+OK");
const NAK = Slice.ofText("-NAK");
const PROGRESS = Slice.ofText("+WPI");
const NEXT = Slice.ofText("+NXT");
const TERM = Slice.ofText("+TERM");

const NAK_OPTIONS = record({ delayNs: ["delay", duration] }, "skip");

export class Acks {
  readonly #streams: AccountStreams;
  readonly #pulls: Pulls;
  readonly #stream = new Slice();
  readonly #body = new Slice();
  readonly #ack = new Acknowledgement();

  constructor(streams: AccountStreams, pulls: Pulls) {
    this.#streams = streams;
    this.#pulls = pulls;
  }

  receive({ subject, reply, payload, headerLength }: Message, publisher: Publisher | undefined): void {
    const ack = this.#ack;
    if (!readAckSubject(subject, this.#stream, ack)) return;
    const body = this.#body.set(payload.region, payload.start + headerLength, payload.end);
    ack.kind = AckKind.ack;
    ack.delayMs = 0;
    ack.reason.clear();
    ack.reply.pointAt(reply);
    if (body.length > 0 && !body.equals(ACK) && !body.equals(OK)) {
      if (body.startsWith(NEXT)) return this.#ackAndPull(reply, argumentOf(body, NEXT), publisher);
      readOtherAnswer(body, ack);
    }
    this.#streams.acknowledge(this.#stream, ack, publisher);
  }

  /** The next message takes the place of a confirmation. */
  #ackAndPull(reply: Slice, request: string, publisher: Publisher | undefined): void {
    const stream = this.#stream.text();
    const consumer = this.#ack.consumer.text();
    this.#ack.reply.clear();
    this.#streams.acknowledge(this.#stream, this.#ack, publisher);
    this.#pulls.pull(stream, consumer, reply, request, publisher);
  }
}

function readOtherAnswer(body: Slice, ack: Acknowledgement): void {
  if (body.startsWith(NAK)) {
    ack.kind = AckKind.nak;
    if (body.length > NAK.length) ack.delayMs = Math.max(0, delayMsOf(argumentOf(body, NAK)));
  } else if (body.startsWith(TERM)) {
    ack.kind = AckKind.term;
    if (body.length > TERM.length) ack.reason.pointAt(Slice.ofText(argumentOf(body, TERM)));
  } else {
    ack.kind = body.equals(PROGRESS) ? AckKind.progress : AckKind.none;
  }
}

function argumentOf(body: Slice, verb: Slice): string {
  return body.text().slice(verb.length).trim();
}

/** An ack has no way to be refused, so a nak whose delay is unreadable is a plain nak. */
function delayMsOf(argument: string): number {
  if (!argument.startsWith("{")) return nanosToMs(parseGoDuration(argument) ?? 0);
  try {
    return nanosToMs(decode(NAK_OPTIONS, argument).delayNs ?? 0);
  } catch {
    return 0;
  }
}
