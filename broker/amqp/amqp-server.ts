import { Flusher } from "../connection/outbox.ts";
import type { Channel, Listener, Network, Timer } from "../host/host.ts";
import type { Address } from "../model/address.ts";
import type { ClientReport } from "../model/connections.ts";
import { Gate } from "../routing/gate.ts";
import { Traffic } from "../routing/traffic.ts";
import { Connection } from "./connection.ts";
import type { AmqpContext, AmqpSettings } from "./context.ts";
import { AmqpError, SHUTDOWN } from "./errors.ts";
import { QueueOwners } from "./queue-owners.ts";
import { Session } from "./session.ts";
import { tapSubjects } from "./subject-tap.ts";

const WATCH_DISKS_MS = 200;
const SWEEP_MS = 1000;

/** The places for connections, which both protocols share. */
export interface Seats {
  /** Returns the connection's number, or undefined if there is no room. */
  take(): number | undefined;
  leave(): void;
}

/** Serves AMQP 0-9-1. */
export class AmqpServer {
  readonly #context: AmqpContext;
  readonly #seats: Seats;
  readonly #connections = new Set<Connection>();
  readonly #closedTraffic = new Traffic();
  readonly #timers = new Set<Timer>();
  #listener: Listener | undefined;
  #closed = false;

  constructor(options: Omit<AmqpContext, "flusher" | "owners" | "room">, seats: Seats) {
    const { clock, service, router, logger } = options;
    const context = { ...options, flusher: new Flusher(clock), owners: new QueueOwners(service), room: new Gate() };
    this.#context = context;
    this.#seats = seats;
    const tapAll = (): void => {
      for (const { name, jetStream } of router.accounts.definitions()) {
        if (jetStream)
          tapSubjects(router.space(name), service.account(name), (from) => from instanceof Session, logger);
        else router.space(name).tap = undefined;
      }
    };
    tapAll();
    router.accounts.observe({ changed: tapAll });
    this.#repeat(WATCH_DISKS_MS, async () => (service.isDiskFull ? context.room.close() : context.room.open()));
    this.#repeat(SWEEP_MS, () => context.owners.sweep());
  }

  /** Resolves with the address that was bound. */
  async listen(network: Pick<Network, "listen">, address: Address): Promise<Address> {
    this.#listener = await network.listen(address, (socket) => this.#accept(socket));
    return this.#listener.address;
  }

  /** Clients whose credentials no longer hold are disconnected. */
  reload(settings: AmqpSettings): void {
    Object.assign(this.#context, settings);
    for (const connection of this.#connections) connection.recheck();
  }

  recheck(account: string): void {
    for (const connection of this.#connections) if (connection.account === account) connection.recheck();
  }

  reports(): ClientReport[] {
    return Array.from(this.#connections, (connection) => connection.report());
  }

  /** Of all clients since the start. */
  traffic(): Traffic {
    return this.reports().reduce((total, { traffic }) => total.add(traffic), new Traffic().add(this.#closedTraffic));
  }

  stopListening(): void {
    this.#listener?.close();
    this.#listener = undefined;
  }

  /** Sends every client away, and resolves when the queues have what they held. */
  async close(): Promise<void> {
    this.stopListening();
    this.#closed = true;
    for (const timer of this.#timers) timer.cancel();
    for (const connection of this.#connections) connection.fail(new AmqpError("CONNECTION_FORCED", SHUTDOWN));
    await Promise.all(Array.from(this.#connections, ({ ended }) => ended));
  }

  #accept(socket: Channel): void {
    const id = this.#seats.take();
    // As in RabbitMQ, since there is no way to say why before a handshake.
    if (id === undefined) return socket.destroy();
    const connection = new Connection(this.#context, socket, id);
    this.#connections.add(connection);
    void connection.ended.then(() => {
      this.#connections.delete(connection);
      this.#closedTraffic.add(connection.report().traffic);
      this.#seats.leave();
    });
  }

  #repeat(pauseMs: number, task: () => Promise<void>): void {
    if (this.#closed) return;
    const timer = this.#context.clock.after(pauseMs, () => {
      this.#timers.delete(timer);
      void task().then(() => this.#repeat(pauseMs, task));
    });
    this.#timers.add(timer);
  }
}
