import type { IncomingMessage } from "node:http";
import type { Logger } from "pino";
import type { AdminConfig, OpenMonitoring } from "../config/config.ts";
import type { Address } from "../model/address.ts";
import { ADMIN_PATHS, ADMIN_PREFIX, METRICS_PATH, type ConfigStatus } from "../model/admin-contract.ts";
import type { StreamService } from "../service/streams.ts";
import { hasToken, requireToken } from "./access.ts";
import type { DashboardOptions } from "./dashboard/api.ts";
import { isDashboardPath, pageRoutes } from "./dashboard/page.ts";
import { healthRoutes } from "./health.ts";
import { serveRoutes, type AdminServer } from "./http-server.ts";
import type { TrafficCounters } from "./metrics/families.ts";
import type { Scraper } from "./metrics/scraper.ts";
import { jsonReply, RequestError, type Reply, type Route } from "./route.ts";

export type { TrafficCounters };

const API_OFF = "the admin API is off; set MILLRACE_ADMIN_TOKEN for the broker to turn it on";
const PAGES_OFF = "this page needs the admin token; set MILLRACE_ADMIN_TOKEN, or open_monitoring: all";

export interface AdminOptions {
  /** Both are read at each use, so a reload reaches them. */
  config: () => AdminConfig;
  open: () => OpenMonitoring;
  /** Undefined when JetStream is off. */
  streams: StreamService | undefined;
  counters: () => TrafficCounters;
  /** Served with the token, also when JetStream is off. */
  configStatus: () => ConfigStatus;
  monitoring?: Route[];
  dashboard: Omit<DashboardOptions, "streams" | "logger">;
  logger: Logger;
}

export interface AdminPorts extends AdminServer {
  /** Of the plain port beside an encrypted one. */
  healthAddress: Address | undefined;
}

/** Serves health, metrics, the dashboard and the operator's API. Throws a `StartupError` when it cannot listen. */
export async function startAdmin(options: AdminOptions): Promise<AdminPorts> {
  const { config, open, streams, counters, configStatus, monitoring = [], logger } = options;
  let operatorApi: Promise<Route[]> | undefined;
  let scraper: Promise<Scraper> | undefined;

  function basicRoutes(trusted: boolean): Route[] {
    const named = trusted || open() !== "totals";
    // prom-client and zod are slow to load, so a broker starts without the one that it may never use.
    const answer = async (): Promise<Reply> => {
      scraper ??= import("./metrics/scraper.ts").then(({ Scraper }) => new Scraper(streams, counters));
      return (await scraper).scrape(named);
    };
    return [...healthRoutes(streams), { method: "GET", path: METRICS_PATH, answer }];
  }

  async function dashboardRoutes(request: IncomingMessage): Promise<Route[]> {
    const { apiRoutes } = await import("./dashboard/api.ts");
    return [...pageRoutes(), ...apiRoutes({ ...options.dashboard, streams, logger }, request)];
  }

  function routesFor(path: string, request: IncomingMessage): Route[] | Promise<Route[]> {
    const { authorization } = request.headers;
    if (isDashboardPath(path)) return dashboardRoutes(request);
    if (!path.startsWith(`${ADMIN_PREFIX}/`)) {
      const guarded = (route: Route): Route => ({
        ...route,
        answer(request) {
          if (open() !== "all") requireToken(config(), authorization, PAGES_OFF);
          return route.answer(request);
        },
      });
      return [...basicRoutes(hasToken(config(), authorization)), ...monitoring.map(guarded)];
    }
    requireToken(config(), authorization, API_OFF);
    if (path === ADMIN_PATHS.config) return [{ method: "GET", path, answer: () => jsonReply(configStatus()) }];
    if (!streams) throw new RequestError(503, "JetStream is turned off on this broker");
    return (operatorApi ??= loadApi(streams));
  }

  const { listen, healthListen } = config();
  const main = await serveRoutes(listen, routesFor, logger, () => config().tls);
  try {
    // The token counts for nothing here, so that nobody has a reason to send it in the clear.
    const plainRoutes = (path: string): Route[] => {
      if (isDashboardPath(path)) throw new RequestError(404, `the dashboard is at https on port ${main.address.port}`);
      return basicRoutes(false);
    };
    const plain = healthListen && (await serveRoutes(healthListen, plainRoutes, logger));
    const close = async (): Promise<void> => {
      await Promise.all([main.close(), plain?.close()]);
    };
    return { address: main.address, healthAddress: plain?.address, close };
  } catch (error) {
    await main.close();
    throw error;
  }
}

async function loadApi(streams: StreamService): Promise<Route[]> {
  return [
    ...(await import("./operator-api.ts")).operatorRoutes(streams),
    ...(await import("./backup-api.ts")).backupRoutes(streams),
  ];
}
