import { isDeepStrictEqual } from "node:util";
import type { Config } from "../config/config.ts";
import type { TlsConfig } from "../config/tls-config.ts";
import { checkAccounts } from "./accounts.ts";

/** The settings that a reload cannot change, under the names that users know. */
const FIXED_AT_START: Record<string, (config: Config) => unknown> = {
  server_name: (config) => config.serverName,
  server_tags: (config) => config.tags,
  listen: (config) => config.clients.listen,
  "operator or resolver": ({ clients: { trust } }) => trust && [trust.directory],
  client_advertise: (config) => config.clients.advertise,
  websocket: ({ websocket }) => websocket && { ...websocket, tls: fixedTls(websocket.tls) },
  amqp: ({ amqp }) => amqp?.listen,
  http: ({ admin }) => admin && [admin.listen, admin.healthListen, fixedTls(admin.tls)],
  cluster: ({ cluster }) =>
    cluster && {
      ...cluster,
      routes: [],
      advertiseToClients: true,
      secret: "",
      acceptedSecrets: [],
      tls: !!cluster.tls,
    },
  jetstream: ({ streams }) => streams && { ...streams, maxMemoryBytes: 0, maxStorageBytes: 0, remotes: [] },
};

/** Throws a `StartupError` for what only the broker can find wrong with a config. */
export function checkConfig(config: Config): void {
  checkAccounts(config);
}

export function checkReloadable(running: Config, wanted: Config): void {
  const changed = Object.entries(FIXED_AT_START)
    .filter(([, read]) => !isDeepStrictEqual(withoutUndefined(read(running)), withoutUndefined(read(wanted))))
    .map(([name]) => name);
  if (changed.length > 0) throw new Error(`Changing ${changed.join(" or ")} needs a restart, so nothing was reloaded.`);
}

function fixedTls(tls: TlsConfig | undefined): unknown {
  return tls && [tls.verify, tls.mapsUser, tls.timeoutMs];
}

function withoutUndefined(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}
