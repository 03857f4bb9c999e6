import { z } from "zod";
import { UPKEEP_PATHS } from "../model/upkeep-contract.ts";
import type { ClusterUpkeep, StreamService } from "../service/streams.ts";
import { parseBody, jsonReply, NO_CONTENT, type Route, type RouteRequest } from "./route.ts";

/** As long as the name of a Kubernetes node can be. */
const place = z.string().min(1).max(253);
const locationSchema = z.strictObject({ node: place, zone: place.optional() });
const recoverySchema = z.strictObject({ id: z.string().min(1) });

/** Resolves to the reply's body, or to undefined for none. */
type Handler = (upkeep: ClusterUpkeep, broker: string, request: RouteRequest) => Promise<unknown>;

export function upkeepRoutes(streams: StreamService): Route[] {
  function route(method: Route["method"], path: string, handler: Handler): Route {
    return {
      method,
      path,
      async answer(request) {
        const body = await handler(streams.upkeep(), request.parameters.broker, request);
        return body === undefined ? NO_CONTENT : jsonReply(body);
      },
    };
  }

  return [
    route("GET", UPKEEP_PATHS.health, (upkeep) => upkeep.health()),
    route("GET", UPKEEP_PATHS.loss, (upkeep) => upkeep.loss()),
    route("PUT", UPKEEP_PATHS.recovery, async (upkeep, _, request) =>
      upkeep.acceptLoss(parseBody(recoverySchema, await request.json()).id),
    ),
    route("DELETE", UPKEEP_PATHS.broker, (upkeep, broker) => upkeep.remove(broker)),
    route("PUT", UPKEEP_PATHS.location, async (upkeep, broker, request) =>
      upkeep.locate(broker, parseBody(locationSchema, await request.json())),
    ),
    route("PUT", UPKEEP_PATHS.stopPermit, (upkeep, broker) => upkeep.permitStop(broker)),
    route("DELETE", UPKEEP_PATHS.stopPermit, (upkeep, broker) => upkeep.endStopPermit(broker)),
    route("PUT", UPKEEP_PATHS.drain, (upkeep, broker) => upkeep.drain(broker)),
    route("DELETE", UPKEEP_PATHS.drain, (upkeep, broker) => upkeep.cancelDrain(broker)),
  ];
}
