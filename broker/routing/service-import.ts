import { ByteWriter } from "../model/byte-writer.ts";
import { bytesOfText, type Slice } from "../model/bytes.ts";
import { headerTextOf, type Message } from "../model/message.ts";
import { compileTransform, type SubjectTransform } from "../model/subject-transform.ts";
import type { AccountSpace } from "./account-space.ts";
import { isRestricted, maySendTo } from "./authority.ts";
import type { Crossing } from "./border.ts";
import { Passage } from "./passage.ts";
import type { PendingReplies, ReplyTerms } from "./pending-replies.ts";
import { IMPORT_REPLY_PREFIX } from "./reserved-subjects.ts";
import type { Share } from "../model/shares.ts";
import type { Publisher } from "./subject-space.ts";

const DEFAULT_RESPONSE_THRESHOLD_MS = 120_000;
const REQUEST_INFO = "Nats-Request-Info";
const CLAIMED_REQUEST_INFO = /\r\nNats-Request-Info[ \t]*:[^\r]*/gi;

/** Takes an importer's requests to the exporter, and opens a way back for their replies. */
export class ServiceImport implements Crossing {
  readonly filter: string;
  readonly #importer: AccountSpace;
  readonly #exporter: AccountSpace;
  readonly #replies: PendingReplies;
  readonly #terms: ReplyTerms;
  readonly #forth: SubjectTransform;
  readonly #infoLine: string;
  readonly #idle: Passage[] = [];

  constructor({ forth, exported }: Share, importer: AccountSpace, exporter: AccountSpace, replies: PendingReplies) {
    this.filter = forth.source;
    this.#importer = importer;
    this.#exporter = exporter;
    this.#replies = replies;
    this.#forth = compileTransform(forth);
    this.#terms = {
      exporter,
      share: JSON.stringify(forth),
      single: (exported.response ?? "singleton") === "singleton",
      lifeMs: exported.responseThresholdMs || DEFAULT_RESPONSE_THRESHOLD_MS,
    };
    this.#infoLine = bytesOfText(`${REQUEST_INFO}: ${JSON.stringify({ acc: importer.account })}`);
  }

  /** Whether replies that another import awaited may still come, once this one has taken its place. */
  continues({ exporter, share }: ReplyTerms): boolean {
    return exporter === this.#exporter && share === this.#terms.share;
  }

  carry(target: Slice, message: Message, publisher: Publisher | undefined): boolean {
    const remote = this.#forth(target);
    if (!remote || remote.startsWith(IMPORT_REPLY_PREFIX)) return false;
    const passage = this.#idle.pop() ?? this.#newPassage();
    const reached = passage.begin(target, remote, message, publisher) && this.#request(passage);
    this.#idle.push(passage.end());
    return reached;
  }

  #request(passage: Passage): boolean {
    const { message } = passage;
    const pending = message.reply.length > 0 ? this.#replies.expect(message.reply, this.#terms) : undefined;
    if (pending) message.reply.pointAt(pending.subject);
    // A stream would store the header.
    const named = !this.#exporter.hasService(message.subject);
    if (named || message.headerLength > 0) setRequestInfo(message, named ? this.#infoLine : "");
    const reached = this.#exporter.publishFrom(passage, message, true);
    if (!reached && pending) this.#replies.forget(pending);
    return reached;
  }

  /** The exporter's JetStream sends an importer's deliveries only where a stream import brings them back to it. */
  #newPassage(): Passage {
    return new Passage((passage) => ({
      get restricted(): boolean {
        return isRestricted(passage.origin);
      },
      maySendTo: (subject) =>
        this.#importer.streamImports.some((imported) => {
          const local = imported.exporter === this.#exporter ? imported.localSubject(subject) : undefined;
          return local !== undefined && maySendTo(passage.origin, local);
        }),
    }));
  }
}

/** Exporters trust this header, so whatever the requester says in it is removed. */
function setRequestInfo(message: Message, line: string): void {
  const { payload, headerLength } = message;
  const bodyStart = payload.start + headerLength;
  const given = headerTextOf(message);
  const kept = given.replace(CLAIMED_REQUEST_INFO, "");
  if (line === "" && kept.length === given.length) return;
  // First, because a reader takes the first of several, however the others are disguised.
  const firstLineEnd = kept.indexOf("\r\n");
  const rest = firstLineEnd === -1 ? "\r\n\r\n" : kept.slice(firstLineEnd);
  const block = line === "" ? kept : `NATS/1.0\r\n${line}${rest}`;
  const writer = new ByteWriter(block.length + payload.end - bodyStart);
  writer.byteString(block);
  writer.copy(payload.region, bodyStart, payload.end);
  payload.set(writer.region, 0, writer.length);
  message.headerLength = block.length;
}
