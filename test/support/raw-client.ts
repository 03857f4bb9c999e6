import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import type { Address } from "../../broker/model/address.ts";
import { eventually } from "./brokers.ts";

/** A client that speaks the wire by hand. Text is latin1, so any byte can be written and read. */
export class RawClient {
  readonly socket: Socket;
  /** The first INFO. */
  info: any;
  #received = "";
  readonly #closed: Promise<unknown>;

  private constructor(socket: Socket) {
    this.socket = socket;
    socket.setEncoding("latin1").on("data", (text: string) => (this.#received += text));
    socket.on("error", () => {});
    this.#closed = new Promise((resolve) => socket.on("close", resolve));
    onTestFinished(() => void socket.destroy());
  }

  /** Reads the INFO and sends nothing. */
  static async open(address: Address): Promise<RawClient> {
    const client = new RawClient(connect({ ...address, noDelay: true }));
    await once(client.socket, "connect");
    client.info = JSON.parse((await client.readThrough("\r\n")).slice("INFO ".length));
    return client;
  }

  /** Sends CONNECT, quiet unless the options say otherwise. */
  static async connect(address: Address, options: object = {}): Promise<RawClient> {
    const client = await RawClient.open(address);
    await client.exchange(`CONNECT ${JSON.stringify({ verbose: false, pedantic: false, ...options })}\r\n`);
    return client;
  }

  send(text: string): void {
    this.socket.write(text, "latin1");
  }

  /** Sends the text and a PING, and returns what came before the PONG. */
  async exchange(text = ""): Promise<string> {
    this.send(`${text}PING\r\n`);
    return (await this.readThrough("PONG\r\n")).slice(0, -"PONG\r\n".length);
  }

  async readThrough(ending: string): Promise<string> {
    const length = await eventually(() => {
      const at = this.#received.indexOf(ending);
      if (at === -1) throw new Error(`no ${JSON.stringify(ending)} in ${JSON.stringify(this.#received.slice(-500))}`);
      return at + ending.length;
    });
    return this.#take(length);
  }

  async readInfo(): Promise<any> {
    await this.readThrough("INFO ");
    return JSON.parse(await this.readThrough("\r\n"));
  }

  /** What is left to read once the broker has closed the connection. */
  async lastWords(): Promise<string> {
    await this.#closed;
    return this.#take(Infinity);
  }

  /** Without the broker's own PINGs, which come whenever a test is slow. */
  #take(length: number): string {
    const taken = this.#received.slice(0, length);
    this.#received = this.#received.slice(length);
    return taken.replaceAll("PING\r\n", "");
  }
}
