import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { unescape } from "node:querystring";
import type { Logger } from "pino";
import type { Authenticator } from "../../auth/authenticator.ts";
import type { Config } from "../../config/config.ts";
import type { Publisher } from "../../routing/subject-space.ts";
import { isAdminToken, needsCertificate } from "../access.ts";
import { RequestError } from "../route.ts";

/** Names that nobody can register, and so cannot point at this broker to make a visitor's browser read it. */
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|internal|svc)$/;

export interface Viewer {
  /** Undefined for the holder of the admin token, who chooses. */
  account: string | undefined;
  /** Undefined when it is unrestricted. */
  publisher: Publisher | undefined;
}

export interface Door {
  /** Both are read at each use, so a reload reaches them. */
  config: () => Config;
  authenticator: () => Authenticator;
  logger: Logger;
}

/** Admits the admin token, and whoever could log in as a client with what the request offers. */
export async function identify(door: Door, request: IncomingMessage): Promise<Viewer> {
  const config = door.config();
  const { user, secret } = loginOf(request.headers.authorization);
  if (user === "" && config.admin && isAdminToken(config.admin, secret))
    return { account: undefined, publisher: undefined };
  if (needsCertificate(config))
    throw refusal("Clients need a certificate here, so the dashboard takes only the admin token.");

  const authenticator = door.authenticator();
  if (secret === "" && authenticator.access === "required")
    throw refusal("Log in as a client would, or with the admin token.");
  if (secret === "" || authenticator.access === "open") checkOpen(config, request.headers.host ?? "");

  const password = user === "" ? "" : secret;
  const token = user === "" ? secret : "";
  const host = request.socket.remoteAddress ?? "";
  const verdict = await authenticator.authenticate(
    { user, password, token, jwt: token, nkey: "", signature: "" },
    { transport: "websocket", host, nonce: "", certificate: undefined, admitted: false },
  );
  if (!("refused" in verdict))
    return { account: verdict.account, publisher: verdict.policy && { permissions: verdict.policy, waitFor() {} } };
  door.logger.warn({ host, cause: verdict.cause }, "Refused a login to the dashboard");
  if (verdict.refused === "tooManyLogins") throw new RequestError(429, "Too many logins are being checked. Try again.");
  throw refusal("That login was refused.");
}

function checkOpen({ admin }: Config, host: string): void {
  const open = admin?.openMonitoring;
  if (open === "all") return;
  if (open !== undefined)
    throw refusal(`With open_monitoring: ${open}, the dashboard needs the admin token or a password.`);
  const name = host.toLowerCase().replace(/:\d+$/, "");
  if (name.startsWith("[") || isIP(name) !== 0 || PRIVATE_NAME.test(name)) return;
  throw refusal("Under a public host name, the dashboard needs the admin token, a password or open_monitoring: all.");
}

/** The page sends `Basic`, in which a token is the password of an empty user. Both halves are percent-encoded. */
function loginOf(authorization: string | undefined): { user: string; secret: string } {
  const encoded = /^Basic +(\S+)$/i.exec(authorization ?? "")?.[1] ?? "";
  const [user = "", secret = ""] = Buffer.from(encoded, "base64")
    .toString()
    .split(":")
    .map((half) => unescape(half));
  return { user, secret };
}

/** With any scheme but `Basic`, a browser leaves the asking to the page. */
function refusal(message: string): RequestError {
  return new RequestError(401, message, { "www-authenticate": "Millrace" });
}
