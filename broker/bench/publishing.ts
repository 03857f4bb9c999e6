import { ClientFailure } from "../client/failures.ts";
import { AckJudge } from "./acks.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Meter } from "./meter.ts";
import { KEY, keyedBody, NUMBER, numberedBody } from "./outbox.ts";
import { Payload, type Keys } from "./payload.ts";
import { Requester } from "./requester.ts";
import { newInbox, uniqueToken, type Session, type StreamInfo } from "./session.ts";
import { shareOf, SUBJECT_ROOT, type Run, type Traffic } from "./workload.ts";

export interface Storage {
  replicas: number;
  /** More of the stream's config, in the API's terms. */
  config?: object;
}

export interface OwnStream {
  name: string;
  /** It takes this subject, and those with one more token. */
  subject: string;
  leader?: string;
  isBucket?: boolean;
  isPartitioned?: boolean;
}

export interface Publishing extends Traffic {
  connections?: number;
  /** Adds a token to the subject. */
  keys?: Keys;
  messageIds?: boolean;
  /** One line, such as `Name: value`. */
  header?: string;
  /** The connections take turns among these, in place of the session's entrance. */
  endpoints?: readonly Endpoint[];
}

export async function createStream(session: Session, { replicas, config }: Storage): Promise<OwnStream> {
  const nameOf = (token: string): string => `BENCH_${token}`;
  const subjectOf = (token: string): string => `${SUBJECT_ROOT}.${token}`;
  const { token, leader } = await session.createStream((token) => ({
    name: nameOf(token),
    subjects: [subjectOf(token), `${subjectOf(token)}.*`],
    storage: "file",
    num_replicas: replicas,
    ...config,
  }));
  return { name: nameOf(token), subject: subjectOf(token), leader };
}

export async function stateOf(session: Session, { name }: OwnStream): Promise<StreamInfo["state"]> {
  return (await session.api<StreamInfo>(`STREAM.INFO.${name}`)).state;
}

/** Publishes with acks. A sole publisher goes on from the last sequence, so that each body holds its own sequence. */
export async function publishing(session: Session, stream: OwnStream, options: Publishing): Promise<Run> {
  const { connections = 1, keys, inFlight, messages = Infinity } = options;
  const endpoints = options.endpoints ?? [session.entrance(stream.leader)];
  const after = (await stateOf(session, stream)).last_seq;
  const judge = new AckJudge(stream.name, after, connections === 1 && !stream.isPartitioned);
  const payload = new Payload(options.bodyBytes);
  const subject = keys ? `${stream.subject}.${KEY}` : stream.subject;
  const body = stream.isBucket ? keyedBody(payload) : numberedBody(payload);
  const inboxes = Array.from({ length: connections }, newInbox);
  const wires = await session.connectMany(connections, (at) =>
    session.connect(endpoints[at % endpoints.length], [`${inboxes[at]}.*`]),
  );
  return async (meter: Meter) => {
    const requesters = inboxes.map((inbox, at) => {
      const header = options.messageIds ? `Nats-Msg-Id: ${uniqueToken()}${NUMBER}` : options.header;
      const shares = { inFlight: shareOf(inFlight, connections, at), messages: shareOf(messages, connections, at) };
      return new Requester({ template: { subject, header, body, keys }, inbox, judge, meter, after, ...shares });
    });
    meter.start(messages);
    await session.conclude(
      wires,
      wires.map((wire, at) => wire.run(requesters[at])),
    );
    meter.finish();
    const acked = requesters.reduce((sum, requester) => sum + requester.answered, 0);
    const state = await stateOf(session, stream);
    const stored = stream.isPartitioned ? state.messages : state.last_seq - after;
    if (judge.hasGaps) throw new ClientFailure("The acks passed over a sequence.");
    if (stored !== acked) throw new ClientFailure(`${acked} messages were acknowledged, but ${stored} were stored.`);
  };
}
