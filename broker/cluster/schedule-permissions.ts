import { Slice, textOfBytes } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { Message } from "../model/message.ts";
import { ScheduleHeader } from "../model/schedule.ts";
import type { Publisher } from "../routing/subject-space.ts";
import { headersOf, scanHeaders } from "../stream/headers.ts";

const UNUSED_ID = new Slice();

/**
 * A schedule publishes, reads and removes on other subjects than its own, and only the broker that a message enters at
 * knows its user. This says why that user may not send it, if so.
 */
export function scheduleRefusal(message: Message, publisher: Publisher | undefined): BrokerError | undefined {
  if (message.headerLength === 0) return undefined;
  const firstHand = publisher !== undefined && !publisher.secondHand && !publisher.standsFor;
  const permissions = publisher?.permissions;
  if ((firstHand && !permissions) || !scanHeaders(message.payload, message.headerLength, UNUSED_ID)) return undefined;
  const headers = headersOf(message);
  const sets = headers.get(ScheduleHeader.pattern) !== "";
  const cancelled = headers.get(ScheduleHeader.scheduler);
  if (!sets && cancelled === "") return undefined;
  if (!firstHand || !permissions)
    return forbidden(
      "only a client of the stream's own account, on a broker with streams, may set or cancel a schedule",
    );

  const [target, source] = [ScheduleHeader.target, ScheduleHeader.source].map((name) =>
    sets ? headers.get(name) : "",
  );
  for (const subject of [target, cancelled].filter(Boolean).map((text) => Slice.ofByteString(text))) {
    if (!permissions.mayPublish(subject))
      return forbidden(`a schedule's header that names ${subject.text()} needs the permission to publish there`);
  }
  const read = textOfBytes(source);
  if (source === "" || permissions.maySubscribe(read)) return undefined;
  return forbidden(`a schedule with the source ${read} needs the permission to subscribe to it`);
}

function forbidden(why: string): BrokerError {
  return new BrokerError("forbidden", why);
}
