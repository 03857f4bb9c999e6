import { BrokerError } from "../model/errors.ts";
import type { StoredMessage } from "../model/message.ts";
import type { Context } from "./context.ts";

export const MAX_HEADER_BYTES = 0xffff;
export const MAX_SUBJECT_BYTES = 0xffff;

/** What earlier messages of the same batch will add. */
export interface Staged {
  messages: number;
  bytes: number;
  onSubject: number;
}

export const NOTHING_STAGED: Staged = { messages: 0, bytes: 0, onSubject: 0 };

// Made once: a full stream may refuse as fast as it could store, and an error costs more than a message.
const SEALED = new BrokerError("streamSealed");
const TOO_LARGE = new BrokerError("messageTooLarge");
const HEADERS_TOO_LARGE = new BrokerError("headersTooLarge");
const SUBJECT_FULL = new BrokerError("storeRefused", "maximum messages per subject exceeded");
const MESSAGES_FULL = new BrokerError("storeRefused", "maximum messages exceeded");
export const OUTBOX_FULL: BrokerError = new BrokerError("storeRefused", "too many dead letters wait for their target");
const BYTES_FULL = new BrokerError("storeRefused", "maximum bytes exceeded");

/**
 * Why the stream has no room for a message. `row` is its subject's, or -1, and `displacedBytes` is the size of the
 * message that it would push out of a full subject, or 0. `originLoad` is that of the outbox that a dead letter comes from.
 */
export function refusalOf(
  context: Context,
  message: StoredMessage,
  row: number,
  staged: Staged,
  displacedBytes: number,
  rollsUp: boolean,
  originLoad: number = 0,
): BrokerError | undefined {
  const { contents } = context;
  const { config, subjects } = contents;
  if (config.sealed) return SEALED;
  if (config.maxMessageBytes > 0 && message.payload.length > config.maxMessageBytes) return TOO_LARGE;
  if (message.headerLength > MAX_HEADER_BYTES) return HEADERS_TOO_LARGE;
  if (context.fullDisk) return context.fullDisk;
  // Letters still flow from a fuller outbox, or streams that send to each other could block each other for good.
  if (contents.outbox.load >= 1 && contents.outbox.load > originLoad) return OUTBOX_FULL;
  const bytes = contents.sizeOf(message);
  // A stream with a byte limit has its room reserved.
  const lack = config.maxBytes <= 0 ? context.lackOfRoom(staged.bytes + bytes) : undefined;
  if (lack) return lack;
  if (config.discard === "old") return context.queue?.refusalOf(message);
  // A message that nobody wants takes no room.
  if (config.retention === "interest" && !context.isNeeded(contents.lastSequence + 1, message.subject))
    return undefined;

  const onSubject = (row < 0 ? 0 : subjects.count(row)) + staged.onSubject;
  const replaces = config.maxMessagesPerSubject > 0 && onSubject >= config.maxMessagesPerSubject;
  if (replaces && config.discardNewPerSubject && !rollsUp) return SUBJECT_FULL;
  if (!replaces && config.maxMessages > 0 && contents.live.size + staged.messages >= config.maxMessages)
    return MESSAGES_FULL;
  const grows = config.maxBytes > 0 && bytes > displacedBytes;
  return grows && contents.bytes + staged.bytes + bytes > config.maxBytes ? BYTES_FULL : undefined;
}
