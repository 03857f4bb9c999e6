import { ADMIN_PATHS, type BindingList, type NameList } from "../model/admin-contract.ts";
import { BUILT_IN_EXCHANGES } from "../model/amqp/topology.ts";
import { BrokerError, type Failure } from "../model/errors.ts";
import { withDigests } from "../model/remote-secrets.ts";
import type { StreamManager } from "../model/stream-manager.ts";
import type { StreamService } from "../service/streams.ts";
import { parseConsumerDraft, parseDraft, parseStreamDraft } from "./drafts.ts";
import { parseBody, jsonReply, NO_CONTENT, RequestError, type Route, type RouteRequest } from "./route.ts";
import { bindingBody, destinationKind, exchangeBody } from "./topology-bodies.ts";
import { upkeepRoutes } from "./upkeep-api.ts";

/** Resolves to the reply's body, or to undefined for none. */
type Handler = (manager: StreamManager, names: Record<string, string>, request: RouteRequest) => Promise<unknown>;

export function operatorRoutes(streams: StreamService): Route[] {
  function inAccount(method: Route["method"], path: string, handler: Handler): Route {
    return {
      method,
      path,
      async answer(request) {
        const body = await handler(streams.account(request.parameters.account).manager, request.parameters, request);
        return body === undefined ? NO_CONTENT : jsonReply(body);
      },
    };
  }

  return [
    { method: "GET", path: ADMIN_PATHS.cluster, answer: () => jsonReply(streams.cluster()) },
    ...upkeepRoutes(streams),

    inAccount("GET", ADMIN_PATHS.streams, async (manager): Promise<NameList> => ({
      names: await manager.streamNames(),
    })),
    inAccount("GET", ADMIN_PATHS.stream, async (manager, { stream }) =>
      withDigests(found(await manager.findStream(stream), "streamNotFound")),
    ),
    inAccount("PUT", ADMIN_PATHS.stream, async (manager, { stream }, request) =>
      withDigests(await manager.putStream(parseStreamDraft(await request.json(), stream))),
    ),
    inAccount("DELETE", ADMIN_PATHS.stream, (manager, { stream }) => manager.deleteStream(stream)),

    inAccount("GET", ADMIN_PATHS.consumers, async (manager, { stream }): Promise<NameList> => ({
      names: await manager.consumerNames(stream),
    })),
    inAccount("GET", ADMIN_PATHS.consumer, async (manager, { stream, consumer }) =>
      found(await manager.findConsumer(stream, consumer), "consumerNotFound"),
    ),
    inAccount("PUT", ADMIN_PATHS.consumer, async (manager, { stream, consumer }, request) =>
      manager.putConsumer(stream, parseConsumerDraft(await request.json(), consumer)),
    ),
    inAccount("DELETE", ADMIN_PATHS.consumer, (manager, { stream, consumer }) =>
      manager.deleteConsumer(stream, consumer),
    ),

    inAccount("GET", ADMIN_PATHS.exchange, async (manager, { exchange }) =>
      found(await manager.findExchange(exchange), "exchangeNotFound", exchange),
    ),
    inAccount("PUT", ADMIN_PATHS.exchange, async (manager, { exchange }, request) =>
      manager.declareExchange(parseDraft(exchangeBody, await request.json(), exchange)),
    ),
    inAccount("DELETE", ADMIN_PATHS.exchange, (manager, { exchange }) => {
      if (BUILT_IN_EXCHANGES.has(exchange)) throw new RequestError(400, `the exchange ${exchange} is built in`);
      return manager.deleteExchange(exchange);
    }),
    inAccount("GET", ADMIN_PATHS.bindings, async (manager, { to, destination }): Promise<BindingList> => ({
      bindings: await manager.bindingsTo(parseBody(destinationKind, to), destination),
    })),
    inAccount("POST", ADMIN_PATHS.bind, async (manager, _, request) =>
      manager.bind(parseBody(bindingBody, await request.json())),
    ),
    inAccount("POST", ADMIN_PATHS.unbind, async (manager, _, request) =>
      manager.unbind(parseBody(bindingBody, await request.json())),
    ),
  ];
}

function found<Info>(info: Info | undefined, otherwise: Failure, detail?: string): Info {
  if (info === undefined) throw new BrokerError(otherwise, detail);
  return info;
}
