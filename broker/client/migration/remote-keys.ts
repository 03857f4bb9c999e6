import { readFileSync } from "node:fs";
import type { ClientOptions } from "../client.ts";
import { parseServers } from "../servers.ts";

type Login = Omit<ClientOptions, "timeoutMs">;

/** The fields of a remote at `urls`. A client has logged in with these options, so their files can be read. */
export function remoteFieldsOf(options: Login, urls: string, domain: string | undefined): Record<string, string> {
  const { servers, tls } = parseServers(urls);
  const fields = {
    url: servers.map((server) => `${tls ? "tls" : "nats"}://${server}`).join(),
    ...loginOf(options),
    ca: contentOf(options.tlsca),
    cert: contentOf(options.tlscert),
    key: contentOf(options.tlskey),
    tls_first: options.tlsfirst ? "true" : undefined,
    domain,
  };
  return Object.fromEntries(Object.entries(fields).filter((field): field is [string, string] => Boolean(field[1])));
}

/** In the order in which `Client` prefers them. */
function loginOf({ server, user, password, token, creds, nkey }: Login): Record<string, string | undefined> {
  const { login } = parseServers(server);
  if (login) return "token" in login ? login : { user: login.user, password: login.pass };
  if (creds || nkey) return { creds: contentOf(creds), nkey: contentOf(nkey) };
  return token ? { token } : { user, password };
}

function contentOf(path: string | undefined): string | undefined {
  return path && readFileSync(path, "utf8");
}
