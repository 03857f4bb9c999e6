import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Server, type Socket } from "node:net";
import { FrameReader } from "../../../broker/cluster/mesh/frames.ts";
import { helloSchema } from "../../../broker/cluster/mesh/hello.ts";
import { LOOPBACK } from "../../support/ports.ts";

/** One direction of one connection between brokers. */
interface Flow {
  from: string;
  to: string;
  source: Socket;
  /** What was read and not yet passed on. Null is the end of the connection. */
  held: (Buffer | null)[];
  destination: Socket;
}

/**
 * A proxy in front of every broker's cluster port. A cut says nothing to either side, as a real one does: bytes and
 * closes wait, and arrive late if the connection outlives it.
 */
export class Network {
  readonly #listeners: Server[] = [];
  readonly #flows = new Set<Flow>();
  #isCut: (from: string, to: string) => boolean = () => false;

  readonly inFrontOf = async (name: string, port: number): Promise<number> => {
    const listener = createServer({ noDelay: true }, (socket) => this.#accept(socket, name, port));
    this.#listeners.push(listener);
    await once(listener.listen(0, LOOPBACK), "listening");
    return (listener.address() as AddressInfo).port;
  };

  /** Replaces any earlier cut. */
  cut(isCut: (from: string, to: string) => boolean): void {
    this.#isCut = isCut;
    for (const flow of this.#flows) this.#pass(flow);
  }

  heal(): void {
    this.cut(() => false);
  }

  close(): void {
    for (const listener of this.#listeners) listener.close();
    for (const { source } of this.#flows) source.destroy();
  }

  /** All connections come from the same address, so only the hello tells who dials. */
  #accept(dialer: Socket, to: string, port: number): void {
    const held: Buffer[] = [];
    let from: string | undefined;
    const reader = new FrameReader(Infinity, (_kind, body) => {
      from ??= helloSchema.parse(JSON.parse(body.text())).identity.name;
    });
    const greet = (bytes: Buffer): void => {
      held.push(bytes);
      reader.feed(bytes);
      if (from === undefined) return;
      dialer.off("data", greet);
      const listener = connect({ host: LOOPBACK, port, noDelay: true }).on("error", () => {});
      this.#open({ from, to, source: dialer, held, destination: listener });
      this.#open({ from: to, to: from, source: listener, held: [], destination: dialer });
    };
    dialer.on("data", greet).on("error", () => {});
  }

  #open(flow: Flow): void {
    const take = (bytes: Buffer | null): void => {
      flow.held.push(bytes);
      this.#pass(flow);
    };
    this.#flows.add(flow);
    flow.source.on("data", take).on("close", () => take(null));
    flow.destination.on("drain", () => this.#pass(flow)).on("close", () => this.#pass(flow));
    this.#pass(flow);
  }

  #pass(flow: Flow): void {
    const { from, to, source, held, destination } = flow;
    if (this.#isCut(from, to)) return void source.pause();
    for (const bytes of held.splice(0)) {
      if (bytes === null) {
        destination.end();
        this.#flows.delete(flow);
      } else if (destination.writable) destination.write(bytes);
    }
    if (destination.writableNeedDrain) source.pause();
    else source.resume();
  }
}
