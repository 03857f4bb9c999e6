import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { openLog } from "../cli/log.ts";
import { applyManifests, loadManifests } from "../cli/manifests.ts";
import type { Config } from "../config/config.ts";
import { DEFAULT_ACCOUNT } from "../model/account.ts";
import { formatAddress, isWildcardHost, type Address } from "../model/address.ts";
import * as server from "../server/start-broker.ts";
import type { Broker, BrokerOptions } from "./millrace.d.ts";
import { LOOPBACK, readOptions } from "./options.ts";

/** The package's one export. `millrace.d.ts` has its contract. */
export async function startBroker(options: BrokerOptions = {}): Promise<Broker> {
  // It comes to exist only if the broker uses it.
  const temporaryDirectory = join(tmpdir(), `millrace-${randomUUID()}`);
  const { config, manifests, logFormat } = readOptions(options, temporaryDirectory);
  const { desired, notices } = await loadManifests(manifests, config);
  const logger = logFormat
    ? (await openLog(config.logLevel, logFormat, undefined)).logger
    : pino({ level: "silent" }, { write() {} });
  for (const notice of notices) logger.warn(notice);

  const starting = server.startBroker(config, logger);
  const stopping = new AbortController();
  async function stop(): Promise<void> {
    stopping.abort();
    try {
      await (await starting).stop();
    } finally {
      await rm(temporaryDirectory, { recursive: true, force: true });
    }
  }

  try {
    const running = await starting;
    const manager = running.streams?.account(DEFAULT_ACCOUNT).manager;
    if (manager) await Promise.race([applyManifests(manager, desired, logger, stopping.signal), running.stopped]);
    return { ...urlsOf(running, config), stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function urlsOf(
  { clientAddress, amqpAddress, adminAddress, websocketAddress }: server.Broker,
  { clients, admin, websocket }: Config,
): Omit<Broker, "stop" | typeof Symbol.asyncDispose> {
  const urlOf = (scheme: string, { host, port }: Address): string =>
    `${scheme}://${formatAddress({ host: isWildcardHost(host) ? LOOPBACK : host, port })}`;
  return {
    url: urlOf(clients.tls?.required ? "tls" : "nats", clientAddress),
    amqpUrl: amqpAddress && urlOf(clients.tls?.required ? "amqps" : "amqp", amqpAddress),
    adminUrl: adminAddress && urlOf(admin?.tls ? "https" : "http", adminAddress),
    websocketUrl: websocketAddress && urlOf(websocket?.tls ? "wss" : "ws", websocketAddress),
  };
}
