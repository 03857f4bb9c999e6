import type { Channel, ChannelHandler, Network } from "../../broker/host/host.ts";
import type { Address } from "../../broker/model/address.ts";
import type { Life, World } from "./world.ts";

const RETRANSMIT_MS = 200;

/** Hosts joined by TCP: bytes keep their order on one connection, and are late or lost only with it. */
export class Wires {
  /** Directions, as `from>to`, in which nothing gets through. */
  readonly blocked = new Set<string>();
  /** The share of packets that have to be sent again. */
  lossRate = 0;
  readonly ends = new Set<End>();
  readonly world: World;
  readonly #listeners = new Map<string, { life: Life; accept: (channel: Channel) => void }>();

  constructor(world: World) {
    this.world = world;
  }

  delayMs(): number {
    const { chance } = this.world;
    return chance.between(0.05, 0.6) + (chance.happens(this.lossRate) ? RETRANSMIT_MS : 0);
  }

  /** A killed process's connections are closed by its kernel. After a power cut they only fall silent. */
  unplug(host: string, silently: boolean): void {
    this.#listeners.delete(host);
    for (const end of this.ends) if (end.host === host) end.close(silently ? "silently" : "reset");
  }

  attach(host: string, life: Life): Network {
    return {
      listen: async (address, accept) => {
        this.#listeners.set(host, { life, accept });
        return { address, close: () => void this.#listeners.delete(host) };
      },
      connect: (address) =>
        new Promise((resolve, reject) => {
          const cut = this.blocked.has(`${host}>${address.host}`) || this.blocked.has(`${address.host}>${host}`);
          life.after(cut ? 1000 : this.delayMs(), () => {
            const listener = this.#listeners.get(address.host);
            if (cut || !listener) return reject(new Error("connection refused"));
            const near = new End(this, host, life, address);
            const far = new End(this, address.host, listener.life, { host, port: 0 });
            near.other = far;
            far.other = near;
            listener.life.run(() => listener.accept(far));
            resolve(near);
          });
        }),
    };
  }
}

class End implements Channel {
  readonly host: string;
  readonly remote: Address;
  readonly unsentBytes = 0;
  other!: End;
  readonly #wires: Wires;
  readonly #life: Life;
  #handler: ChannelHandler | undefined;
  #outgoing: (Buffer | "closed")[] = [];
  #closed = false;

  constructor(wires: Wires, host: string, life: Life, remote: Address) {
    this.#wires = wires;
    this.host = host;
    this.#life = life;
    this.remote = remote;
    wires.ends.add(this);
  }

  start(handler: ChannelHandler): void {
    this.#handler = handler;
    if (this.#closed) this.#life.after(0, () => handler.closed());
  }

  write(parts: readonly Buffer[]): void {
    if (this.#closed) return;
    const bytes = Buffer.concat(parts);
    const { chance } = this.#wires.world;
    const cut = chance.happens(0.1) ? chance.below(bytes.length) : 0;
    if (cut > 0) this.#send(bytes.subarray(0, cut));
    this.#send(bytes.subarray(cut));
  }

  pause(): void {
    throw new Error("connections between brokers are never paused");
  }

  resume(): void {}

  end(): void {
    this.close("orderly");
  }

  destroy(): void {
    this.close("reset");
  }

  close(manner: "orderly" | "reset" | "silently"): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#wires.ends.delete(this);
    if (manner !== "orderly")
      this.#outgoing.length = Math.min(this.#outgoing.length, 1 + this.#wires.world.chance.below(3));
    if (manner !== "silently") this.#send("closed");
    const handler = this.#handler;
    this.#life.after(0, () => handler?.closed());
  }

  #send(packet: Buffer | "closed"): void {
    if (this.#outgoing.push(packet) === 1) this.#wires.world.after(this.#wires.delayMs(), () => this.#deliver());
  }

  #deliver(): void {
    const { world, blocked } = this.#wires;
    const { other } = this;
    if (other.#closed) return;
    if (blocked.has(`${this.host}>${other.host}`)) return void world.after(RETRANSMIT_MS, () => this.#deliver());
    for (const packet of this.#outgoing.splice(0, 1 + world.chance.below(4))) {
      other.#life.run(() => {
        if (packet === "closed") other.close("silently");
        else if (!other.#closed) other.#handler?.data(packet);
      });
    }
    if (this.#outgoing.length > 0) world.after(this.#wires.delayMs() / 4, () => this.#deliver());
  }
}
