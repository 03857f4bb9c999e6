import { jsonReply, RequestError, type Route } from "../route.ts";
import { connz } from "./connz.ts";
import { timeText } from "./fields.ts";
import { jsz } from "./jsz.ts";
import { routez } from "./routez.ts";
import { subsz } from "./subsz.ts";
import { varz } from "./varz.ts";
import type { BrokerView } from "./view.ts";

type Endpoint = (view: BrokerView, query: URLSearchParams, nowMs: number) => object | Promise<object>;

const ENDPOINTS: Record<string, Endpoint> = {
  "/varz": varz,
  "/connz": connz,
  "/subsz": subsz,
  "/subscriptionsz": subsz,
  "/routez": routez,
  "/jsz": jsz,
};

/** nats-server's monitoring endpoints. `look` gives undefined until clients can connect, which launchers poll for. */
export function monitoringRoutes(look: () => BrokerView | undefined): Route[] {
  return Object.entries(ENDPOINTS).map(([path, endpoint]) => ({
    method: "GET",
    path,
    async answer({ query }) {
      const view = look();
      if (!view) throw new RequestError(503, "the broker is starting");
      const nowMs = Date.now();
      const body = { server_id: view.id, now: timeText(nowMs), ...(await endpoint(view, query, nowMs)) };
      return jsonReply(body);
    },
  }));
}
