import type { Logger } from "pino";
import { openMonitoring } from "../admin/access.ts";
import { startAdmin } from "../admin/admin-server.ts";
import { monitoringRoutes } from "../admin/monitoring/routes.ts";
import type { BrokerView } from "../admin/monitoring/view.ts";
import type { AmqpServer } from "../amqp/amqp-server.ts";
import type { AmqpSettings } from "../amqp/context.ts";
import type { Authenticator } from "../auth/authenticator.ts";
import type { Mesh } from "../cluster/mesh/mesh.ts";
import { NO_PEERS } from "../cluster/mesh/no-peers.ts";
import type { BrokerIdentity } from "../cluster/peers.ts";
import type { AdminConfig, AmqpConfig, Config, StreamsConfig } from "../config/config.ts";
import { clientNetwork } from "../host/tls/client-network.ts";
import { peerNetwork } from "../host/tls/peer-network.ts";
import { formatAddress, type Address } from "../model/address.ts";
import { NATS_VERSION } from "../model/compatibility.ts";
import { ClientServer } from "../nats/client-server.ts";
import { RUNTIME } from "../nats/server-info.ts";
import { AccountRoutes } from "../routing/account-routes.ts";
import { Router } from "../routing/router.ts";
import { Traffic } from "../routing/traffic.ts";
import type { StreamService } from "../service/streams.ts";
import { defineAccounts } from "./accounts.ts";
import { Advertiser } from "./advertiser.ts";
import { checkConfig, checkReloadable } from "./check-config.ts";
import { listenOverTcp, listenOverWebSocket } from "./client-listeners.ts";
import { lockDataDirectory } from "./data-directory.ts";
import { socketShares } from "./descriptors.ts";
import { Doorkeeper } from "./doorkeeper.ts";
import { announceListener } from "./listening.ts";
import { PhasedStreams } from "./phased-streams.ts";
import type { RunningStreams } from "./start-streams.ts";
import { SystemAccount } from "./system/system-account.ts";
import { systemHost } from "./system-host.ts";
import { MILLRACE_VERSION } from "./version.ts";

/** Addresses have the ports that were really bound. */
export interface Broker {
  readonly id: string;
  readonly name: string;
  readonly clientAddress: Address;
  readonly websocketAddress: Address | undefined;
  readonly amqpAddress: Address | undefined;
  readonly adminAddress: Address | undefined;
  /** Of the plain port beside an encrypted admin port. */
  readonly healthAddress: Address | undefined;
  readonly clusterAddress: Address | undefined;
  /** Undefined when JetStream is off. */
  readonly streams: StreamService | undefined;
  /** For the admin API, until the next reload that succeeds. */
  reloadFailure: string | undefined;
  /** Settles once everything is closed. Rejects if the broker stopped because its disk failed. */
  readonly stopped: Promise<void>;
  /** Hands leadership over, then closes everything. Returns `stopped`. */
  stop(): Promise<void>;
  /** Takes no new clients, hands leadership over, sends the clients away gradually, and stops. */
  lameDuck(): void;
  /** Throws, and changes nothing, if the config is invalid or differs in a setting that needs a restart. */
  reload(config: Config): void;
}

/** Resolves once every listener is open, without waiting for peers. Throws a `StartupError` for a user's mistake. */
export async function startBroker(config: Config, logger: Logger): Promise<Broker> {
  checkConfig(config);
  const unlock = config.streams ? await lockDataDirectory(config.streams.directory) : async (): Promise<void> => {};
  let broker: RunningBroker | undefined;
  try {
    const id = config.streams
      ? await (await loadStreams()).readBrokerId(config.streams, logger)
      : systemHost.random.id();
    const identity = { id, name: config.serverName ?? id, tags: config.tags };
    const meshClass = config.cluster && (await import("../cluster/mesh/mesh.ts")).Mesh;
    broker = new RunningBroker({ config, logger, identity, unlock, meshClass });
    await broker.start();
    return broker;
  } catch (error) {
    await (broker ? broker.stop().catch(() => {}) : unlock());
    throw error;
  }
}

/** Loading code is most of a start, so a broker loads only the parts that it runs. */
function loadStreams(): Promise<typeof import("./start-streams.ts")> {
  return import("./start-streams.ts");
}

interface Makings {
  config: Config;
  logger: Logger;
  identity: BrokerIdentity;
  unlock: () => Promise<void>;
  meshClass: typeof Mesh | undefined;
}

class RunningBroker implements Broker {
  readonly id: string;
  readonly name: string;
  readonly stopped: Promise<void>;
  clientAddress: Address;
  websocketAddress: Address | undefined;
  amqpAddress: Address | undefined;
  adminAddress: Address | undefined;
  healthAddress: Address | undefined;
  clusterAddress: Address | undefined;
  reloadFailure: string | undefined;

  readonly #logger: Logger;
  readonly #identity: BrokerIdentity;
  readonly #unlock: () => Promise<void>;
  readonly #router = new Router(systemHost.random);
  readonly #doorkeeper: Doorkeeper;
  readonly #accountRoutes: AccountRoutes;
  readonly #clients: ClientServer;
  readonly #mesh: Mesh | undefined;
  readonly #advertiser: Advertiser;
  readonly #phased: PhasedStreams;
  readonly #startMs = Date.now();
  #config: Config;
  #authenticator: Authenticator;
  #configLoadMs = this.#startMs;
  #running: RunningStreams | undefined;
  #amqp: AmqpServer | undefined;
  #closeAdmin: (() => Promise<void>) | undefined;
  #failure: Error | undefined;
  #askToStop!: () => void;

  constructor({ config, logger, identity, unlock, meshClass }: Makings) {
    const { cluster, clients, streams } = config;
    const router = this.#router;
    this.id = identity.id;
    this.name = identity.name;
    this.clientAddress = clients.listen;
    this.#config = config;
    this.#logger = logger;
    this.#identity = identity;
    this.#unlock = unlock;
    this.#phased = new PhasedStreams(identity.name, cluster !== undefined);
    const accountChanged = (account: string): void =>
      [this.#clients, this.#amqp].forEach((server) => server?.recheck(account));
    this.#doorkeeper = new Doorkeeper({ logger, router, server: { id: this.id, name: this.name }, accountChanged });
    this.#authenticator = this.#doorkeeper.authenticator(clients);
    this.#clients = new ClientServer({
      clock: systemHost.clock,
      logger,
      router,
      authenticator: this.#authenticator,
      limits: clients,
      sockets: socketShares(),
      description: {
        id: identity.id,
        name: identity.name,
        millraceVersion: MILLRACE_VERSION,
        clusterName: cluster?.name,
        jetStream: streams !== undefined,
        domain: streams?.domain,
      },
    });
    const endpointsChanged = (): void => this.#advertiser.tellClients();
    const hasStreams = streams !== undefined;
    const peerTls = cluster?.tls;
    const network = peerTls ? peerNetwork(() => this.#config.cluster?.tls ?? peerTls, logger) : systemHost.network;
    const host = { ...systemHost, network };
    this.#mesh =
      cluster && meshClass && new meshClass({ host, logger, router, identity, hasStreams, cluster, endpointsChanged });
    this.#advertiser = new Advertiser(this.#clients, this.#mesh, cluster?.advertiseToClients ?? false);
    this.#accountRoutes = new AccountRoutes(router, systemHost, logger, cluster?.name);
    new SystemAccount({ router, host: systemHost, brokerId: identity.id, view: () => this.#view() });
    defineAccounts(router.accounts, config);
    this.stopped = new Promise<void>((resolve) => (this.#askToStop = resolve)).then(() => this.#shutDown());
    // The failure is logged, so a caller that does not wait for the end need not handle it.
    this.stopped.catch(() => {});
  }

  get streams(): StreamService | undefined {
    return this.#running?.engine;
  }

  /** The streams come before the mesh, whose frames they handle, and before clients, whose requests they answer. */
  async start(): Promise<void> {
    const { admin, clients, streams, cluster, amqp } = this.#config;
    const mesh = this.#mesh;
    if (admin) await this.#startAdmin(admin);
    await this.#doorkeeper.start(clients);
    const authenticator = (this.#authenticator = this.#doorkeeper.authenticator(clients));
    this.#clients.reload(clients, authenticator);
    if (streams) await this.#startStreams(streams);
    if (mesh && cluster) {
      this.clusterAddress = await announceListener(this.#logger, "route connections", cluster.listen, () =>
        mesh.start(),
      );
    }
    if (amqp && this.#running) await this.#startAmqp(amqp, this.#running, authenticator);
    await this.#listenForClients();
    this.#phased.phase = "serving";
    if (this.#failure) this.#askToStop();
  }

  stop(): Promise<void> {
    this.#askToStop();
    return this.stopped;
  }

  lameDuck(): void {
    if (this.#phased.phase !== "serving") return;
    this.#logger.info("Entering lame duck mode, stop accepting new clients");
    const { lameDuckGraceMs, lameDuckDurationMs } = this.#config.clients;
    const dismissed = this.#clients.dismiss(this.#advertiser.elsewhere, lameDuckGraceMs, lameDuckDurationMs);
    this.#withdraw();
    void Promise.allSettled([dismissed, this.#running?.engine.handOver()]).then(this.#askToStop);
  }

  reload(config: Config): void {
    checkReloadable(this.#config, config);
    const reloadJwts = this.#doorkeeper.prepareReload(config.clients);
    checkConfig(config);
    defineAccounts(this.#router.accounts, config);
    this.#config = config;
    this.#configLoadMs = Date.now();
    this.reloadFailure = undefined;
    this.#logger.level = config.logLevel;
    reloadJwts();
    const authenticator = (this.#authenticator = this.#doorkeeper.authenticator(config.clients));
    this.#clients.reload(config.clients, authenticator);
    if (config.amqp) this.#amqp?.reload(this.#amqpSettings(config.amqp, authenticator));
    if (config.streams) {
      this.#running
        ?.resize(config.streams)
        .catch((error: Error) => this.#logger.error({ err: error }, "The stores' limits stay as they were"));
    }
    if (config.cluster) this.#mesh?.setSecrets(config.cluster);
    this.#mesh?.setRoutes(config.cluster?.routes ?? []);
    this.#advertiser.setEnabled(config.cluster?.advertiseToClients ?? false);
  }

  async #startAdmin(config: AdminConfig): Promise<void> {
    const admin = await startAdmin({
      config: () => this.#config.admin ?? config,
      open: () => openMonitoring(this.#config),
      logger: this.#logger,
      streams: this.#config.streams && this.#phased,
      configStatus: () => ({ revision: this.#config.revision, reloadFailure: this.reloadFailure }),
      counters: () => Object.assign(this.#clientTraffic(), this.#clients.counters),
      monitoring: monitoringRoutes(() => (this.#phased.phase === "starting" ? undefined : this.#view())),
      dashboard: { config: () => this.#config, authenticator: () => this.#authenticator, version: MILLRACE_VERSION },
    });
    this.adminAddress = admin.address;
    this.healthAddress = admin.healthAddress;
    this.#closeAdmin = () => admin.close();
    this.#logger.info(`Starting ${config.tls ? "https" : "http"} monitor on ${formatAddress(admin.address)}`);
    if (admin.healthAddress) this.#logger.info(`Serving health and metrics on ${formatAddress(admin.healthAddress)}`);
  }

  #view(): BrokerView {
    return {
      id: this.id,
      name: this.name,
      versions: { nats: NATS_VERSION, millrace: MILLRACE_VERSION, runtime: RUNTIME },
      config: this.#config,
      startMs: this.#startMs,
      configLoadMs: this.#configLoadMs,
      addresses: {
        client: this.clientAddress,
        admin: this.adminAddress,
        health: this.healthAddress,
        cluster: this.clusterAddress,
        websocket: this.websocketAddress,
      },
      endpoints: this.#clients.endpoints,
      counters: this.#clients.counters,
      clientTraffic: () => this.#clientTraffic(),
      routeTraffic: () => this.#mesh?.traffic ?? new Traffic(),
      clients: () => [...this.#clients.reports(), ...(this.#amqp?.reports() ?? [])],
      routes: () => this.#mesh?.report() ?? [],
      jetStream: this.#running?.view,
    };
  }

  async #startStreams(config: StreamsConfig): Promise<void> {
    const { startStreams } = await loadStreams();
    this.#running = await startStreams({
      config,
      cluster: this.#config.cluster,
      logger: this.#logger,
      identity: this.#identity,
      peers: this.#mesh ?? NO_PEERS,
      router: this.#router,
      failed: (error) => {
        this.#failure ??= error;
        this.#logger.error({ err: error }, "Stopping, because the data directory failed");
        if (this.#phased.phase !== "starting") this.#askToStop();
      },
    });
    this.#phased.opened = this.#running.engine;
  }

  #clientTraffic(): Traffic {
    return this.#clients.traffic().add(this.#amqp?.traffic() ?? new Traffic());
  }

  async #startAmqp(config: AmqpConfig, { engine }: RunningStreams, authenticator: Authenticator): Promise<void> {
    const { createAmqpServer } = await import("./start-amqp.ts");
    const logger = this.#logger;
    const around = {
      logger,
      router: this.#router,
      service: engine.queues,
      clusterName: this.#config.cluster?.name ?? this.name,
    };
    const server = (this.#amqp = createAmqpServer(
      { ...around, ...this.#amqpSettings(config, authenticator) },
      this.#clients,
    ));
    const network = clientNetwork(() => this.#config.clients.tls, logger);
    this.amqpAddress = await announceListener(logger, "AMQP clients", config.listen, () =>
      server.listen(network, config.listen),
    );
  }

  #amqpSettings({ maxMessageBytes }: AmqpConfig, authenticator: Authenticator): AmqpSettings {
    return { authenticator, maxMessageBytes, maxPayloadBytes: this.#config.clients.maxPayloadBytes };
  }

  async #listenForClients(): Promise<void> {
    const options = {
      config: () => this.#config,
      server: this.#clients,
      advertiser: this.#advertiser,
      logger: this.#logger,
    };
    this.websocketAddress = await listenOverWebSocket(options);
    this.clientAddress = await listenOverTcp(options);
  }

  /** From here on, no client is sent to this broker or let in. */
  #withdraw(): void {
    this.#phased.phase = "stopping";
    this.#clients.stopListening();
    this.#amqp?.stopListening();
    this.#advertiser.withdraw();
  }

  /** AMQP clients go before the streams, which take back their messages. Others and peers carry the last answers. */
  async #shutDown(): Promise<void> {
    const serving = this.#phased.phase === "serving";
    this.#withdraw();
    const engine = this.#running?.engine;
    try {
      if (serving && !this.#failure) await engine?.handOver();
    } finally {
      await this.#amqp?.close();
      await engine?.close().catch((error: Error) => (this.#failure ??= error));
      await Promise.all([this.#clients.close(), this.#mesh?.close(), this.#closeAdmin?.()]);
      await this.#doorkeeper.close();
      this.#accountRoutes.close();
      await this.#unlock();
    }
    if (this.#failure) throw this.#failure;
  }
}
