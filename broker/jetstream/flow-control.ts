import { headerTextOf, type Message } from "../model/message.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountStreams } from "../service/streams.ts";

export const FLOW_ANSWERS = "$JS.FC.*.*.*";

export function resumeFlow(streams: AccountStreams, message: Message, publisher: Publisher | undefined): void {
  const [, , stream, consumer, token] = message.subject.text().split(".");
  const headers = headerTextOf(message);
  const streamSequence = Number(/\r\nNats-Last-Stream: *(\d{1,15})\r/.exec(headers)?.[1] ?? 0);
  const consumerSequence = Number(/\r\nNats-Last-Consumer: *(\d{1,15})\r/.exec(headers)?.[1] ?? 0);
  streams.command(stream, { kind: "resumeFlow", consumer, token, streamSequence, consumerSequence }, publisher);
}
