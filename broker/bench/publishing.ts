import { ClientFailure } from "../client/failures.ts";
import { partitionName } from "../model/partitions.ts";
import { AckJudge } from "./acks.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Meter } from "./meter.ts";
import { KEY, keyedBody, NUMBER, numberedBody } from "./outbox.ts";
import { Payload, type Keys } from "./payload.ts";
import { Requester } from "./requester.ts";
import { newInbox, uniqueToken, type Session, type StreamInfo } from "./session.ts";
import type { Wire } from "./wire.ts";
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
  partitions?: number;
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
  /** Leaves the connections open until the session is cleared. */
  staysConnected?: boolean;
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
export function publishing(session: Session, stream: OwnStream, options: Publishing): Promise<Run> {
  return publishingToAll(session, [stream], options);
}

/** The options hold for each stream. */
export async function publishingToAll(
  session: Session,
  streams: readonly OwnStream[],
  options: Publishing,
): Promise<Run> {
  const teams: Team[] = [];
  for (const stream of streams) teams.push(await gatherTeam(session, stream, options));
  return async (meter) => {
    const requesters = teams.map((team) => team.requesters(meter));
    const wires = teams.flatMap((team) => team.wires);
    meter.start((options.messages ?? Infinity) * streams.length);
    const runs = requesters.flat().map((requester, at) => wires[at].run(requester));
    await session.conclude(options.staysConnected ? [] : wires, runs);
    meter.finish();
    for (const [at, team] of teams.entries()) {
      await team.check(requesters[at].reduce((sum, { answered }) => sum + answered, 0));
    }
  };
}

/** The publishers of one stream. */
interface Team {
  wires: Wire[];
  requesters(meter: Meter): Requester[];
  check(acked: number): Promise<void>;
}

async function gatherTeam(session: Session, stream: OwnStream, options: Publishing): Promise<Team> {
  const { connections = 1, keys, inFlight, messages = Infinity } = options;
  const endpoints = options.endpoints ?? [session.entrance(stream.leader)];
  const before = await lastSequences(session, stream);
  const after = total(before);
  const judge = new AckJudge(before, connections === 1 && !stream.partitions);
  const payload = new Payload(options.bodyBytes);
  const subject = keys ? `${stream.subject}.${KEY}` : stream.subject;
  const body = stream.isBucket ? keyedBody(payload) : numberedBody(payload);
  const inboxes = Array.from({ length: connections }, newInbox);
  return {
    wires: await session.connectMany(connections, (at) =>
      session.connect(endpoints[at % endpoints.length], [`${inboxes[at]}.*`]),
    ),
    requesters: (meter) =>
      inboxes.map((inbox, at) => {
        const header = options.messageIds ? `Nats-Msg-Id: ${uniqueToken()}${NUMBER}` : options.header;
        const shares = { inFlight: shareOf(inFlight, connections, at), messages: shareOf(messages, connections, at) };
        return new Requester({ template: { subject, header, body, keys }, inbox, judge, meter, after, ...shares });
      }),
    async check(acked) {
      if (judge.hasGaps) throw new ClientFailure("The acks passed over a sequence.");
      const stored = total(await lastSequences(session, stream)) - after;
      if (stored !== acked) throw new ClientFailure(`${acked} messages were acknowledged, but ${stored} were stored.`);
    },
  };
}

/** By the names that acks have: the stream's own, or those of its partitions. */
async function lastSequences(session: Session, stream: OwnStream): Promise<Map<string, number>> {
  const { partitions = 0 } = stream;
  const names = partitions
    ? Array.from({ length: partitions }, (_, at) => partitionName(stream.name, at))
    : [stream.name];
  const states = await Promise.all(names.map((name) => stateOf(session, { ...stream, name })));
  return new Map(names.map((name, at) => [name, states[at].last_seq]));
}

function total(sequences: Map<string, number>): number {
  return [...sequences.values()].reduce((sum, sequence) => sum + sequence, 0);
}
