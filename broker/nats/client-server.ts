import type { Authenticator } from "../auth/authenticator.ts";
import type { Channel, Listener, Network, Timer } from "../host/host.ts";
import type { Address } from "../model/address.ts";
import type { ClientReport, Endpoints, Transport } from "../model/connections.ts";
import { Traffic } from "../routing/traffic.ts";
import { BufferBudget } from "../connection/buffer-budget.ts";
import { Flusher } from "../connection/outbox.ts";
import { ClientCounters, type ClientLimits, type SessionContext } from "./session-context.ts";
import { Session } from "./session.ts";

/** Older ones are forgotten. */
const MAX_CLOSED_REPORTS = 1024;
/** A few clients need not be spread over the whole of lame-duck mode. */
const MAX_DISMISSAL_GAP_MS = 1000;

export interface SocketShares {
  /** Holds whatever `maxConnections` says. */
  admitted: number;
  /** For connections that are being refused, and as many for those in a WebSocket handshake. */
  passing: number;
}

export interface ClientServerOptions extends Omit<SessionContext, "flusher" | "buffers" | "counters" | "endpoints"> {
  sockets: SocketShares;
}

export interface ClientListener {
  transport: Transport;
  network: Pick<Network, "listen">;
  listen: Address;
  /** A port of 0 is the one that is bound. */
  advertise?: Address;
}

/** Serves the NATS protocol to the clients of its listeners. */
export class ClientServer {
  readonly counters: ClientCounters = new ClientCounters();
  readonly buffers: BufferBudget;
  readonly sockets: SocketShares;

  readonly #context: SessionContext;
  readonly #sessions = new Set<Session>();
  readonly #listeners: Listener[] = [];
  readonly #closedReports: ClientReport[] = [];
  readonly #closedTraffic = new Traffic();
  readonly #emptied: (() => void)[] = [];
  #dismissal: Timer | undefined;
  #refusing = 0;

  constructor({ sockets, ...options }: ClientServerOptions) {
    this.sockets = sockets;
    const limits = { ...options.limits };
    this.buffers = new BufferBudget(limits);
    this.#context = {
      ...options,
      limits,
      buffers: this.buffers,
      flusher: new Flusher(options.clock),
      counters: this.counters,
      endpoints: { tcp: [], websocket: [] },
    };
  }

  get endpoints(): Endpoints {
    return this.#context.endpoints;
  }

  /** For one more connection, of any protocol. */
  get hasRoom(): boolean {
    return this.counters.connections < Math.min(this.#context.limits.maxConnections, this.sockets.admitted);
  }

  /** Resolves with the address that was bound. */
  async listen({ transport, network, listen, advertise }: ClientListener): Promise<Address> {
    const address = { ...(advertise ?? listen) };
    const listener = await network.listen(listen, (channel) => this.#accept(channel, transport, address));
    this.#listeners.push(listener);
    address.port ||= listener.address.port;
    return listener.address;
  }

  /** Tells clients, now and as they come, which brokers they can reconnect to. */
  setEndpoints(endpoints: Endpoints): void {
    const before = this.#context.endpoints;
    const changed = (transport: Transport): boolean => endpoints[transport].join() !== before[transport].join();
    this.#context.endpoints = endpoints;
    for (const session of this.#sessions) if (changed(session.transport)) session.inform({});
  }

  /** Clients whose credentials no longer hold are disconnected. */
  reload(limits: ClientLimits, authenticator: Authenticator): void {
    Object.assign(this.#context.limits, limits);
    this.#context.authenticator = authenticator;
    for (const session of this.#sessions) session.reloaded();
  }

  /** Holds an account's clients to what the authenticator now knows of it. */
  recheck(account: string): void {
    for (const session of this.#sessions) if (session.account === account) session.recheck();
  }

  /** Of all clients since the start. */
  traffic(): Traffic {
    const total = new Traffic().add(this.#closedTraffic);
    for (const session of this.#sessions) total.add(session.traffic);
    return total;
  }

  /** The open connections and those that closed last. */
  reports(): ClientReport[] {
    return [...this.#closedReports, ...Array.from(this.#sessions, (session) => session.report())];
  }

  stopListening(): void {
    for (const listener of this.#listeners.splice(0)) listener.close();
  }

  /**
   * Lame-duck mode: asks clients to leave, and after the grace period disconnects the rest one by one, so that they do
   * not all reach the other brokers at once. Resolves when none is left.
   */
  dismiss(elsewhere: Endpoints, graceMs: number, durationMs: number): Promise<void> {
    const { clock } = this.#context;
    this.#context.endpoints = elsewhere;
    for (const session of this.#sessions) session.inform({ lameDuck: true });
    const remaining = [...this.#sessions];
    const gapMs = Math.min(MAX_DISMISSAL_GAP_MS, Math.max(1, durationMs - graceMs) / remaining.length);
    const dismissNext = (): void => {
      // Timers are no finer than a millisecond.
      for (const session of remaining.splice(0, Math.ceil(1 / gapMs))) session.end("Server Shutdown");
      if (remaining.length > 0) this.#dismissal = clock.after(Math.floor(gapMs), dismissNext);
    };
    this.#dismissal = clock.after(graceMs, dismissNext);
    return this.#whenEmpty();
  }

  /** Sends every client what is pending for it, and resolves when all are disconnected. */
  close(): Promise<void> {
    this.stopListening();
    this.#dismissal?.cancel();
    for (const session of this.#sessions) session.end("Server Shutdown");
    return this.#whenEmpty();
  }

  #accept(channel: Channel, transport: Transport, address: Address): void {
    const { counters, hasRoom } = this;
    // A refusal lingers until it is read, so in a flood there is no room even for that.
    if (!hasRoom && this.#refusing >= this.sockets.passing) return channel.destroy();
    const session = new Session(this.#context, channel, { transport, address, clientId: ++counters.totalConnections });
    if (hasRoom) counters.connections++;
    else this.#refusing++;
    this.#sessions.add(session);
    session.start(() => {
      if (hasRoom) counters.connections--;
      else this.#refusing--;
      this.#forget(session);
    });
    if (!hasRoom) session.violation("tooManyConnections");
  }

  #forget(session: Session): void {
    this.#sessions.delete(session);
    this.#closedTraffic.add(session.traffic);
    // The report's own function would keep the whole session alive.
    this.#closedReports.push({ ...session.report(), subscriptions: noSubscriptions });
    if (this.#closedReports.length > MAX_CLOSED_REPORTS) this.#closedReports.shift();
    if (this.#sessions.size === 0) for (const resolve of this.#emptied.splice(0)) resolve();
  }

  async #whenEmpty(): Promise<void> {
    if (this.#sessions.size > 0) await new Promise<void>((resolve) => this.#emptied.push(resolve));
  }
}

function noSubscriptions(): [] {
  return [];
}
