import type { Message } from "../model/message.ts";
import type { Publisher, SubjectSpace } from "../routing/subject-space.ts";
import type { AccountStreams } from "../service/streams.ts";
import { ACCOUNT_API } from "./account-api.ts";
import { ACK_PREFIX } from "./ack-subject.ts";
import { Acks } from "./acks.ts";
import { API_PREFIX, ApiServer } from "./api-server.ts";
import { CONSUMER_API } from "./consumer-api.ts";
import { DIAGNOSIS_API } from "./diagnosis-api.ts";
import { DIRECT_GET_PREFIX, DirectGets } from "./direct-gets.ts";
import { serveDomain } from "./domain.ts";
import type { ApiCounts } from "./endpoint.ts";
import { FLOW_ANSWERS, resumeFlow } from "./flow-control.ts";
import { LEADER_API } from "./leader-api.ts";
import { MESSAGE_API } from "./message-api.ts";
import type { JetStreamOptions } from "./options.ts";
import { Outlet } from "./outlet.ts";
import { partitionDenial } from "../service/partition-permissions.ts";
import { PEER_API } from "./peer-api.ts";
import { PULL_PREFIX, Pulls } from "./pulls.ts";
import { restoreApi } from "./restore-api.ts";
import { snapshotApi } from "./snapshot-api.ts";
import { STREAM_API } from "./stream-api.ts";
import { UNSUPPORTED_API } from "./unsupported-api.ts";

const ENDPOINTS = [
  ACCOUNT_API,
  STREAM_API,
  MESSAGE_API,
  CONSUMER_API,
  DIAGNOSIS_API,
  LEADER_API,
  PEER_API,
  UNSUPPORTED_API,
].flat();

export interface JetStreamService {
  readonly counts: Readonly<ApiCounts>;
  stop(): void;
}

/** All of JetStream, only what the system account may ask, or only the answer that the account has none. */
export type ApiScope = "streams" | "cluster" | "disabled";

/** Serves one account's `$JS.` subjects on this broker. */
export function serveJetStream(
  account: string,
  space: SubjectSpace,
  streams: AccountStreams,
  options: JetStreamOptions,
  scope: ApiScope = "streams",
): JetStreamService {
  const counts: ApiCounts = { total: 0, errors: 0, inFlight: 0 };
  const outlet = new Outlet(space, options);
  const api = new ApiServer(account, { streams, options, counts }, outlet);
  const endpoints =
    scope === "streams"
      ? [...ENDPOINTS, snapshotApi(space, outlet), restoreApi(space, outlet)]
      : [...ACCOUNT_API, ...ENDPOINTS.filter(({ clusterWide }) => clusterWide && scope === "cluster")];
  const stops = endpoints.map((endpoint) =>
    space.serve(API_PREFIX + endpoint.subject, (message, publisher) => api.receive(endpoint, message, publisher)),
  );
  if (scope === "streams") stops.push(...serveMessages(space, streams, outlet));
  if (options.domain && scope !== "disabled") stops.push(serveDomain(space, outlet, options.domain));
  return { counts, stop: () => stops.forEach((stop) => stop()) };
}

function serveMessages(space: SubjectSpace, streams: AccountStreams, outlet: Outlet): (() => void)[] {
  const pulls = new Pulls(streams, outlet);
  const acks = new Acks(streams, pulls);
  const directGets = new DirectGets(streams, outlet);
  const permits = ({ subject, reply }: Message, publisher: Publisher | undefined): boolean => {
    const denial = partitionDenial(streams, publisher, subject);
    if (denial && reply.length > 0) outlet.status(reply, { line: `403 ${denial.message}` });
    return !denial;
  };
  return [
    space.serve(`${PULL_PREFIX}*.*`, (message, user) => permits(message, user) && pulls.receive(message, user)),
    space.serve(
      `${DIRECT_GET_PREFIX}>`,
      (message, user) => permits(message, user) && directGets.receive(message, user),
    ),
    space.serve(`${ACK_PREFIX}>`, (message, user) => permits(message, user) && acks.receive(message, user)),
    space.serve(FLOW_ANSWERS, (message, publisher) => resumeFlow(streams, message, publisher)),
  ];
}
