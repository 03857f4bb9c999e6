import { spanText, timeText, trafficFields } from "./fields.ts";
import { flagOf } from "./query.ts";
import type { BrokerView } from "./view.ts";

export function routez(view: BrokerView, query: URLSearchParams, nowMs: number): object {
  const detailed = query.get("subs") === "detail";
  const listed = !detailed && flagOf(query, "subs");
  const routes = view.routes().map((route) => {
    const filters = route.filters();
    return {
      rid: route.serial,
      remote_id: route.brokerId,
      remote_name: route.name,
      did_solicit: route.dialed,
      is_configured: route.configured,
      ip: route.remote.host,
      port: route.remote.port,
      start: timeText(route.startMs),
      last_activity: timeText(nowMs - route.silentMs),
      uptime: spanText(nowMs - route.startMs),
      idle: spanText(route.silentMs),
      pending_size: route.pendingBytes,
      ...trafficFields(route.traffic),
      subscriptions: filters.length,
      subscriptions_list: listed ? filters : undefined,
      subscriptions_list_detail: detailed ? filters.map((subject) => ({ subject })) : undefined,
    };
  });
  return { server_name: view.name, num_routes: routes.length, routes };
}
