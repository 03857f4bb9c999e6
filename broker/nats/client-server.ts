import type { Channel, Listener, Network } from "../host/host.ts";
import type { Address } from "../model/address.ts";
import { Flusher } from "./outbox.ts";
import type { ServerDescription } from "./server-info.ts";
import { ClientCounters, type SessionContext } from "./session-context.ts";
import { Session } from "./session.ts";

export interface ClientServerOptions extends Omit<SessionContext, "flusher" | "counters"> {
  description: ServerDescription;
}

/** Serves the NATS protocol to every channel that it is given. */
export class ClientServer {
  readonly counters: ClientCounters = new ClientCounters();

  readonly #context: SessionContext;
  readonly #description: ServerDescription;
  readonly #sessions = new Set<Session>();
  readonly #listeners: Listener[] = [];
  #lastClosed: (() => void) | undefined;

  constructor({ description, ...shared }: ClientServerOptions) {
    this.#description = description;
    this.#context = { ...shared, flusher: new Flusher(shared.clock), counters: this.counters };
  }

  /** Resolves with the address that was bound. */
  async listen(network: Network, address: Address): Promise<Address> {
    let bound = address;
    const listener = await network.listen(address, (channel) => this.accept(channel, bound));
    this.#listeners.push(listener);
    bound = listener.address;
    return bound;
  }

  accept(channel: Channel, listen: Address): void {
    const { limits, authenticator } = this.#context;
    const session = new Session(this.#context, channel, {
      server: this.#description,
      listen,
      maxPayloadBytes: limits.maxPayloadBytes,
      authRequired: !authenticator.anonymous,
      clientId: ++this.counters.connectionsTotal,
      clientHost: channel.remote.host,
    });
    const hasRoom = this.counters.connections < limits.maxConnections;
    if (hasRoom) this.counters.connections++;
    this.#sessions.add(session);
    session.start(() => {
      if (hasRoom) this.counters.connections--;
      this.#sessions.delete(session);
      if (this.#sessions.size === 0) this.#lastClosed?.();
    });
    if (!hasRoom) session.violation("tooManyConnections");
  }

  stopListening(): void {
    for (const listener of this.#listeners.splice(0)) listener.close();
  }

  /** Sends every client what is pending for it, and resolves when all are disconnected. */
  async close(): Promise<void> {
    this.stopListening();
    if (this.#sessions.size === 0) return;
    await new Promise<void>((resolve) => {
      this.#lastClosed = resolve;
      for (const session of this.#sessions) session.end();
    });
  }
}
