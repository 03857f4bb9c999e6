import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { DEFAULT_ACCOUNT } from "../../model/account.ts";
import { isValidName } from "../../model/asset-rules.ts";
import { DASHBOARD_API } from "../../model/dashboard-contract.ts";
import type { DashboardState, RedriveReply } from "../../model/dashboard-contract.ts";
import { MAX_REDRIVEN } from "../../model/dead-letter.ts";
import { BrokerError } from "../../model/errors.ts";
import { isValidFilter } from "../../model/subjects.ts";
import { mayAsk, sightOf } from "../../service/api-permissions.ts";
import { redrive } from "../../service/redrive.ts";
import type { AccountStreams, StreamService } from "../../service/streams.ts";
import { parseBody, jsonReply, RequestError, type Route, type RouteRequest } from "../route.ts";
import { readPage } from "./messages.ts";
import { DASHBOARD_HEADERS } from "./page.ts";
import { identify, type Door, type Viewer } from "./viewer.ts";

export interface DashboardOptions extends Door {
  /** Undefined when JetStream is off. */
  streams: StreamService | undefined;
  version: string;
}

interface Visit extends Pick<Viewer, "publisher"> {
  account: string;
  accounts: string[];
  streams: AccountStreams;
}

const sequence = z.int().min(1);
const position = z.coerce.number().pipe(sequence).optional();
/** A name becomes a token of the subject that permissions are asked about. */
const streamName = z.string().refine(isValidName, "is no stream's name");
const overviewQuery = z.object({ search: z.string().default(""), stream: z.string().optional() });
const messagesQuery = z.object({
  stream: streamName,
  subject: z.string().refine(isValidFilter, "is no subject or filter").default(">"),
  from: position,
  before: position,
});
const redriveBody = z.strictObject({
  holder: streamName,
  stream: streamName,
  sequences: z.array(sequence).max(MAX_REDRIVEN),
});

export function apiRoutes(options: DashboardOptions, incoming: IncomingMessage): Route[] {
  type Handler = (visit: Visit, request: RouteRequest) => Promise<object>;
  const route = (method: Route["method"], name: string, handler: Handler): Route => ({
    method,
    path: `/${DASHBOARD_API}/${name}`,
    async answer(request) {
      const visit = visitOf(options.streams, await identify(options, incoming), request.query.get("account"));
      return jsonReply(await handler(visit, request), 200, DASHBOARD_HEADERS);
    },
  });
  return [
    route("GET", "overview", (visit, request) => overview(visit, request, options.version)),
    route("GET", "messages", messages),
    // Not POST, which another site's page could send without asking first.
    route("PUT", "redrive", sendBack),
  ];
}

function visitOf(
  service: StreamService | undefined,
  { account: own, publisher }: Viewer,
  chosen: string | null,
): Visit {
  if (!service) throw new RequestError(503, "JetStream is turned off on this broker, so it has no streams to show");
  const known = own === undefined ? service.accountNames() : [own];
  // Never another than the chosen one, which may have streams of the same names.
  const account = own ?? chosen ?? known.at(0) ?? DEFAULT_ACCOUNT;
  const accounts = [...new Set([...known, account])];
  const streams = service.account(account);
  if (own !== undefined) streams.allowance();
  return { account, accounts, streams, publisher };
}

async function overview(visit: Visit, { query }: RouteRequest, version: string): Promise<DashboardState> {
  const { account, accounts, streams, publisher } = visit;
  const choice = { ...parseBody(overviewQuery, Object.fromEntries(query)), maySee: sightOf(streams, publisher) };
  return { ...(await streams.overviews.overview(choice)), account, accounts, version };
}

function messages(visit: Visit, { query }: RouteRequest): Promise<object> {
  const choice = parseBody(messagesQuery, Object.fromEntries(query));
  demand(visit, `STREAM.MSG.GET.${choice.stream}`);
  return readPage(visit.streams, choice);
}

async function sendBack(visit: Visit, request: RouteRequest): Promise<RedriveReply> {
  const letters = parseBody(redriveBody, await request.json());
  demand(visit, `STREAM.REDRIVE.${letters.holder}`);
  return redrive(visit.streams, visit.publisher, letters);
}

function demand({ streams, publisher }: Visit, request: string): void {
  if (!mayAsk(streams, publisher, request))
    throw new BrokerError("forbidden", `you may not publish to $JS.API.${request}`);
}
