import { isDeepStrictEqual } from "node:util";
import { Slice } from "../model/bytes.ts";
import type { ConsumerDraft } from "../model/consumer-config.ts";
import { deadLetterSubjectOf } from "../model/dead-letter-rules.ts";
import { BrokerError } from "../model/errors.ts";
import type { StreamInfo } from "../model/info.ts";
import type { StreamConfig, StreamDraft } from "../model/stream-config.ts";
import { settleStream } from "../model/stream-rules.ts";
import { destinationsOf } from "../model/subject-transform.ts";
import { isRestricted, maySendTo, mayStore, mayWrite } from "../routing/authority.ts";
import type { ApiRequest } from "./endpoint.ts";
import { checkOrigins } from "./origin-permissions.ts";

// Permissions see a request's subject. These hold a user to them for the subjects in its body.

export function checkDeliverSubject({ publisher }: ApiRequest, subject: string): void {
  if (maySendTo(publisher, Slice.ofText(subject))) return;
  const rule = "an inbox of yours, a subject that you may publish to, or one that your account imports";
  throw new BrokerError("forbidden", `the deliver subject ${subject} is not ${rule}`);
}

export function checkConsumerSubjects(request: ApiRequest, draft: ConsumerDraft): void {
  if (draft.deliverSubject) checkDeliverSubject(request, draft.deliverSubject);
  const subject = deadLetterSubjectOf(draft);
  if (subject === undefined || mayWrite(request.publisher, subject)) return;
  throw new BrokerError("forbidden", `a consumer that sends to ${subject} needs the permission to publish there`);
}

/** A snapshot brings consumers and dead letters, which send like any others. */
export function checkRestored(request: ApiRequest, { deadLetters }: StreamInfo, consumers: ConsumerDraft[]): void {
  for (const consumer of consumers) checkConsumerSubjects(request, consumer);
  if (!deadLetters || mayWrite(request.publisher, ">")) return;
  throw new BrokerError("forbidden", "a snapshot with waiting dead letters needs the permission to publish anywhere");
}

/**
 * A stream subscribes to its subjects, and publishes what it renames, republishes or gives up. What the stream of that
 * name already does needs no permission, so that a user may change its other settings.
 */
export async function checkStreamSubjects(request: ApiRequest, draft: StreamDraft): Promise<void> {
  const { publisher, streams } = request;
  if (!isRestricted(publisher)) return;
  const config = settleStream(draft, false);
  await checkOrigins(request, config);
  const unreadable = config.subjects.filter((subject) => !mayStore(publisher, subject));
  const unwritable = [config.subjectTransform, config.republish]
    .flatMap((mapping) => (mapping ? destinationsOf(mapping) : []))
    .concat(deadLetterSubjectOf(config) ?? [])
    .find((filter) => !mayWrite(publisher, filter));
  if (unreadable.length === 0 && unwritable === undefined) return;

  const existing = (await streams.manager.findStream(config.name))?.config;
  const captured = unreadable.find((subject) => !existing?.subjects.includes(subject));
  if (captured) throw new BrokerError("forbidden", `a stream on ${captured} needs the permission to subscribe to it`);
  if (unwritable === undefined || (existing && isDeepStrictEqual(flowOf(existing), flowOf(config)))) return;
  throw new BrokerError("forbidden", `a stream that sends to ${unwritable} needs the permission to publish there`);
}

function flowOf(config: StreamConfig): unknown[] {
  return [config.subjects, config.subjectTransform, config.republish, deadLetterSubjectOf(config)];
}
