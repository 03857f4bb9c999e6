import { sameSecret } from "../auth/secrets.ts";
import type { AdminConfig, Config, OpenMonitoring } from "../config/config.ts";
import { needsLogin } from "../model/permissions.ts";
import { RequestError } from "./route.ts";

function clientsNeedCredentials(config: Config): boolean {
  return needsLogin(config.clients) || needsCertificate(config);
}

export function needsCertificate({ clients, websocket }: Config): boolean {
  return clients.tls?.verify === true || websocket?.tls?.verify === true;
}

/** What is shown without the token. */
export function openMonitoring(config: Config): OpenMonitoring {
  return config.admin?.openMonitoring ?? (clientsNeedCredentials(config) ? "totals" : "all");
}

export function hasToken(config: AdminConfig, authorization: string | undefined): boolean {
  return isAdminToken(config, /^Bearer +(.*)$/i.exec(authorization ?? "")?.[1]);
}

export function isAdminToken({ token, acceptedTokens = [] }: AdminConfig, offered: string | undefined): boolean {
  if (!token || !offered) return false;
  return [token, ...acceptedTokens].filter((expected) => sameSecret(offered, expected)).length > 0;
}

/** `whenOff` says what to do on a broker that has no token. */
export function requireToken(config: AdminConfig, authorization: string | undefined, whenOff: string): void {
  if (!config.token) throw new RequestError(403, whenOff);
  if (!hasToken(config, authorization)) {
    throw new RequestError(401, "the bearer token is missing or wrong", { "www-authenticate": "Bearer" });
  }
}
