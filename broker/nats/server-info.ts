import type { Address } from "../model/address.ts";

/** The NATS release whose API is served. Clients switch features on by it. */
export const NATS_VERSION = "2.14.5";
const API_LEVEL = 4;

/** What INFO says about the broker. */
export interface ServerDescription {
  id: string;
  name: string;
  millraceVersion: string;
  /** Undefined on a lone broker. */
  clusterName: string | undefined;
  jetStream: boolean;
}

export interface Greeting {
  server: ServerDescription;
  listen: Address;
  maxPayloadBytes: number;
  authRequired: boolean;
  clientId: number;
  clientHost: string;
}

/** `account` is given in the INFO that follows a client's first PONG. */
export function infoLine(greeting: Greeting, account?: string): string {
  const { server, listen } = greeting;
  const info = {
    server_id: server.id,
    server_name: server.name,
    version: NATS_VERSION,
    millrace_version: server.millraceVersion,
    proto: 1,
    // Some clients refuse an INFO that does not name the runtime here.
    go: `node${process.versions.node}`,
    host: listen.host,
    port: listen.port,
    headers: true,
    max_payload: greeting.maxPayloadBytes,
    auth_required: greeting.authRequired || undefined,
    jetstream: server.jetStream || undefined,
    api_lvl: API_LEVEL,
    cluster: server.clusterName,
    client_id: greeting.clientId,
    client_ip: greeting.clientHost,
    connect_info: account !== undefined || undefined,
    remote_account: account,
  };
  return `INFO ${JSON.stringify(info)}`;
}
