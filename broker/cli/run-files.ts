import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.ts";
import type { LoadedConfig } from "../config/load-config.ts";
import { formatAddress, isWildcardHost, type Address } from "../model/address.ts";
import { StartupError } from "../model/errors.ts";
import type { Broker } from "../server/start-broker.ts";

/** Writes the pid file and the ports file, through which scripts find a broker. They go when the process exits. */
export function writeRunFiles(programName: string, loaded: LoadedConfig, broker: Broker): void {
  const config = loaded.process;
  const { clients, admin, cluster, websocket } = loaded.broker;
  if (config.pidFile) writeUntilExit("pid file", config.pidFile, String(process.pid));
  if (!config.portsFileDirectory) return;
  const urls = (scheme: string, address: Address | undefined): string[] | undefined =>
    address && [localUrl(scheme, address)];
  const ports = {
    nats: urls(clients.tls?.required ? "tls" : "nats", broker.clientAddress),
    monitoring: urls(admin?.tls ? "https" : "http", broker.adminAddress)?.concat(
      urls("http", broker.healthAddress) ?? [],
    ),
    cluster: urls(cluster?.tls ? "tls" : "nats", broker.clusterAddress),
    websocket: urls(websocket?.tls ? "wss" : "ws", broker.websocketAddress),
    amqp: urls(clients.tls?.required ? "amqps" : "amqp", broker.amqpAddress),
  };
  const path = join(config.portsFileDirectory, `${programName}_${process.pid}.ports`);
  writeUntilExit("ports file", path, JSON.stringify(ports));
}

/** Where a program on this machine reaches a listener. */
export function localUrl(scheme: string, { host, port }: Address): string {
  return `${scheme}://${formatAddress({ host: isWildcardHost(host) ? "127.0.0.1" : host, port })}`;
}

export function dashboardUrl({ admin }: Config, address: Address | undefined): string | undefined {
  return address && `${localUrl(admin?.tls ? "https" : "http", address)}/`;
}

function writeUntilExit(what: string, path: string, content: string): void {
  try {
    writeFileSync(path, content);
  } catch (error) {
    throw new StartupError(`Cannot write the ${what}: ${(error as Error).message}.`);
  }
  process.once("exit", () => rmSync(path, { force: true }));
}
