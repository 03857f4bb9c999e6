import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { DesiredSet } from "../apply/desired.ts";
import type { LoadedConfig } from "../config/load-config.ts";
import { DEFAULT_ACCOUNT } from "../model/account.ts";
import { StartupError } from "../model/errors.ts";
import { startMaintenance } from "../server/maintenance.ts";
import { startBroker, type Broker } from "../server/start-broker.ts";
import { tuneEngine } from "./engine-tuning.ts";
import { FileWatch } from "./file-watch.ts";
import { exposureWarnings } from "./exposure.ts";
import { hintsFor } from "./hints.ts";
import { openLog } from "./log.ts";
import { applyManifests } from "./manifests.ts";
import { MILLRACE, type Persona } from "./persona.ts";
import { dashboardUrl, writeRunFiles } from "./run-files.ts";

export interface Run {
  persona: Persona;
  config: LoadedConfig;
  manifests: DesiredSet;
  hints: boolean;
  /** Reads the config's sources again, and adds the files that it comes to. */
  reread(files: Set<string>): Promise<LoadedConfig>;
}

/** Runs a broker as this process until a signal or a failure ends it. */
export async function runBroker(run: Run): Promise<void> {
  const { logFile, logFormat } = run.config.process;
  const format = logFormat ?? run.persona.logFormat ?? (!logFile && process.stderr.isTTY ? "pretty" : "json");
  const log = await openLog(run.config.broker.logLevel, format, logFile);
  // Without a listener, this signal would open Node's debugger.
  process.on("SIGUSR1", () => log.reopen());
  try {
    const idle = run.config.process.maintenance?.includes(run.config.broker.serverName ?? "");
    await (idle ? idleUntilStopped(run.config, log.logger) : new BrokerProcess(run, log.logger).serve());
  } catch (error) {
    // On stderr, the plain sentence is enough, except for launchers that look for nats-server's `[FTL]`.
    const isSentence = error instanceof StartupError;
    if (isSentence && !logFile && format !== "nats") throw error;
    log.logger.fatal(isSentence ? {} : { err: error }, (error as Error).message);
    if (logFile) throw error;
    process.exit(1);
  }
  process.exit(0);
}

async function idleUntilStopped({ broker }: LoadedConfig, logger: Logger): Promise<void> {
  const signalled = new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
  await startMaintenance(broker, logger);
  await signalled;
}

class BrokerProcess {
  readonly #run: Run;
  readonly #logger: Logger;
  readonly #warned = new Set<string>();
  readonly #stopping = new AbortController();
  #broker: Broker | undefined;
  #reloads: Promise<void> = Promise.resolve();

  constructor(run: Run, logger: Logger) {
    this.#run = run;
    this.#logger = logger;
  }

  async serve(): Promise<void> {
    const { config, manifests } = this.#run;
    this.#logger.info(`Starting ${MILLRACE.version}`);
    this.#warnOnce([...this.#warningsOf(config), ...manifests.notices]);
    const starting = startBroker(config.broker, this.#logger);
    this.#handleSignals(starting);
    const broker = (this.#broker = await starting);
    tuneEngine();
    try {
      await Promise.race([this.#becomeReady(broker), broker.stopped]);
    } catch (error) {
      await broker.stop();
      throw error;
    }
    await broker.stopped;
    this.#logger.info("Server stopped");
  }

  /** A cluster's manifests wait for peers, and being ready must not. */
  async #becomeReady(broker: Broker): Promise<void> {
    const { persona, config, manifests, hints } = this.#run;
    const clustered = config.broker.cluster !== undefined;
    if (!clustered) await this.#applyManifests(broker);
    writeRunFiles(persona.name, config, broker);
    const dashboard = dashboardUrl(config.broker, broker.adminAddress);
    if (dashboard && persona === MILLRACE) this.#logger.info(`The dashboard is at ${dashboard}`);
    this.#logger.info("Server is ready");
    if (clustered) await this.#applyManifests(broker);
    if (hints) process.stdout.write(hintsFor(broker, config.broker, manifests.desired));
  }

  async #applyManifests({ streams }: Broker): Promise<void> {
    const { desired } = this.#run.manifests;
    if (!streams || desired.length === 0) return;
    await applyManifests(streams.account(DEFAULT_ACCOUNT).manager, desired, this.#logger, this.#stopping.signal);
  }

  #handleSignals(starting: Promise<Broker>): void {
    const stopOn = (signal: NodeJS.Signals, stop: (broker: Broker) => void): void => {
      process.on(signal, () => {
        this.#logger.info(`Trapped ${signal}`);
        // Recovery may take long, has acknowledged nothing, and is safe to cut short.
        if (!this.#broker) process.exit(0);
        this.#stopping.abort();
        stop(this.#broker);
      });
    };
    const { lameDuckOnTerm, watchedFile } = this.#run.config.process;
    stopOn("SIGTERM", (broker) => (lameDuckOnTerm ? broker.lameDuck() : void broker.stop()));
    stopOn("SIGINT", (broker) => void broker.stop());
    stopOn("SIGUSR2", (broker) => broker.lameDuck());
    const reload = (): void => {
      this.#reloads = this.#reloads.then(async () => {
        const files = new Set<string>();
        await this.#reload(starting, files);
        if (watchedFile !== undefined) watch.follow(files.add(watchedFile));
      });
    };
    const watch = new FileWatch(reload);
    process.on("SIGHUP", reload);
    if (watchedFile !== undefined) watch.follow(new Set([watchedFile]));
  }

  async #reload(starting: Promise<Broker>, files: Set<string>): Promise<void> {
    try {
      const broker = await starting;
      const config = await this.#run.reread(files);
      if (!isDeepStrictEqual(config.process, this.#run.config.process)) {
        const options =
          "log_format, log_file, pid_file, ports_file_dir, watch_config, lame_duck_on_term or maintenance";
        throw new Error(`Changing ${options} needs a restart.`);
      }
      broker.reload(config.broker);
      this.#warnOnce(this.#warningsOf(config));
      this.#logger.info("Reloaded server configuration");
    } catch (error) {
      const { message } = error as Error;
      if (this.#broker) this.#broker.reloadFailure = message;
      this.#logger.error(`Failed to reload server configuration: ${message}`);
    }
  }

  /** nats-server is silent about being open, and so is its stand-in. */
  #warningsOf({ warnings, broker }: LoadedConfig): string[] {
    return this.#run.persona === MILLRACE ? [...warnings, ...exposureWarnings(broker)] : warnings;
  }

  #warnOnce(warnings: readonly string[]): void {
    for (const warning of warnings) {
      if (!this.#warned.has(warning)) this.#logger.warn(warning);
      this.#warned.add(warning);
    }
  }
}
