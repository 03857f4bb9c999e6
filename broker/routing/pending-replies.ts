import type { Host, Timer } from "../host/host.ts";
import { Slice, type ByteString } from "../model/bytes.ts";
import { Message } from "../model/message.ts";
import type { AccountSpace } from "./account-space.ts";
import { Gate } from "./gate.ts";
import type { Subscriber } from "./recipients.ts";
import { IMPORT_REPLY_PREFIX } from "./reserved-subjects.ts";
import type { Publisher } from "./subject-space.ts";

/** Of one importer on one broker. Past this, its oldest requests get no reply. */
const MAX_PENDING_BYTES = 32 * 1024 * 1024;
/** About what a request takes beside its reply subject. */
const REQUEST_BYTES = 1024;
const SWEEP_MS = 1000;

const OPEN = new Gate();
const NOBODY: Publisher = { waitFor: () => {} };

export interface ReplyTerms {
  exporter: AccountSpace;
  /** Tells the import from the exporter's others. */
  share: string;
  single: boolean;
  /** From the request, and then from each reply. */
  lifeMs: number;
}

/** Subscribes in the exporter's account, so that a reply finds this broker from any other. */
export interface PendingReply extends Subscriber {
  /** What the exporter replies to. It cannot be guessed. */
  readonly subject: Slice;
  readonly filter: ByteString;
  readonly inbox: Slice;
  readonly terms: ReplyTerms;
  expiresMs: number;
}

/** The requests that one account's clients on this broker have sent through imports, and that may still be answered. */
export class PendingReplies {
  readonly #importer: AccountSpace;
  readonly #host: Pick<Host, "clock" | "random">;
  /** The oldest first. */
  readonly #pending = new Set<PendingReply>();
  #bytes = 0;
  #timer: Timer | undefined;

  constructor(importer: AccountSpace, host: Pick<Host, "clock" | "random">) {
    this.#importer = importer;
    this.#host = host;
  }

  expect(inbox: Slice, terms: ReplyTerms): PendingReply {
    const { clock, random } = this.#host;
    const filter = IMPORT_REPLY_PREFIX.byteString() + random.id();
    const pending: PendingReply = {
      owner: NOBODY,
      gate: OPEN,
      subject: Slice.ofByteString(filter),
      filter,
      inbox: inbox.clone(),
      terms,
      expiresMs: clock.nowMs() + terms.lifeMs,
      receive: (message, publisher) => this.#pass(pending, message, publisher),
    };
    this.#pending.add(pending);
    this.#bytes += REQUEST_BYTES + inbox.length;
    if (this.#bytes > MAX_PENDING_BYTES) this.#forgetOldest();
    terms.exporter.subscribe(filter, "", pending);
    this.#timer ??= clock.after(SWEEP_MS, () => this.#sweep());
    return pending;
  }

  forget(pending: PendingReply): void {
    if (!this.#pending.delete(pending)) return;
    this.#bytes -= REQUEST_BYTES + pending.inbox.length;
    pending.terms.exporter.unsubscribe(pending.filter, "", pending);
  }

  keepOnly(wanted: (terms: ReplyTerms) => boolean): void {
    for (const pending of this.#pending) if (!wanted(pending.terms)) this.forget(pending);
  }

  close(): void {
    this.keepOnly(() => false);
    this.#timer?.cancel();
  }

  /** Like the broker's own answers, a reply reaches only clients. */
  #pass(pending: PendingReply, message: Message, publisher: Publisher | undefined): void {
    const { inbox, terms } = pending;
    const nowMs = this.#host.clock.nowMs();
    if (!this.#pending.has(pending) || nowMs > pending.expiresMs) return;
    pending.expiresMs = nowMs + terms.lifeMs;
    if (terms.single) this.forget(pending);
    const shown = message.subject.equals(pending.subject) ? inbox : message.subject;
    const reply = new Message();
    reply.subject.pointAt(shown);
    reply.reply.pointAt(message.reply);
    reply.payload.pointAt(message.payload);
    reply.headerLength = message.headerLength;
    if (!this.#importer.receiveImported(inbox, reply, publisher, false)) this.forget(pending);
  }

  #forgetOldest(): void {
    for (const pending of this.#pending) {
      if (this.#bytes <= MAX_PENDING_BYTES) return;
      this.forget(pending);
    }
  }

  /** A consumer stops serving a pull once nobody subscribes to its reply subject. */
  #sweep(): void {
    const { clock } = this.#host;
    const nowMs = clock.nowMs();
    for (const pending of this.#pending) {
      if (nowMs > pending.expiresMs || !this.#importer.hasListener(pending.inbox)) this.forget(pending);
    }
    this.#timer = this.#pending.size > 0 ? clock.after(SWEEP_MS, () => this.#sweep()) : undefined;
  }
}
