import { crc32 } from "node:zlib";
import type { JsMsg } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { readStream } from "../reading.ts";
import type { Crew, Scenario } from "./crew.ts";

const MIRROR = "MIRROR";
const MERGED = "MERGED";

const contentOf = ({ subject, data }: JsMsg): string => `${subject} ${crc32(data)}`;

/** A mirror equals its origin in sequence, time and body. A stream with sources has each of their messages once, in order. */
export class Copies implements Scenario {
  readonly #crew: Crew;
  readonly #mirrored: string;
  readonly #sourced: readonly string[];

  constructor(crew: Crew, mirrored: string, sourced: readonly string[]) {
    this.#crew = crew;
    this.#mirrored = mirrored;
    this.#sourced = sourced;
  }

  async start(): Promise<void> {
    const { bed } = this.#crew;
    await bed.addStream({ name: MIRROR, mirror: { name: this.#mirrored } });
    // A longer memory of the publishers' ids would hide a second copy.
    await bed.addStream({
      name: MERGED,
      sources: this.#sourced.map((name) => ({ name })),
      duplicate_window: nanos(100),
    });
  }

  async finish(): Promise<void> {
    const whole = (message: JsMsg): string => `${message.seq} ${message.timestampNanos} ${contentOf(message)}`;
    const original = await this.#read(this.#mirrored, whole);
    await this.#untilItHas(MIRROR, original.length);
    this.#compare(MIRROR, await this.#read(MIRROR, whole), original);
    this.#crew.count("mirrored messages", original.length);

    const originals: string[][] = [];
    for (const name of this.#sourced)
      originals.push(await this.#read(name, (message) => `${name} ${message.seq} ${contentOf(message)}`));
    await this.#untilItHas(MERGED, originals.flat().length);
    const merged = await this.#read(MERGED, (message) => {
      const [origin, sequence] = message.headers?.get("Nats-Stream-Source").split(" ") ?? [];
      return `${origin} ${sequence} ${contentOf(message)}`;
    });
    for (const [position, name] of this.#sourced.entries()) {
      const copies = merged.filter((line) => line.startsWith(`${name} `));
      this.#compare(MERGED, copies, originals[position]);
    }
    this.#crew.count("sourced messages", merged.length);
  }

  async #read(stream: string, describe: (message: JsMsg) => string): Promise<string[]> {
    const lines: string[] = [];
    await readStream(this.#crew.bed, stream, (message) => lines.push(describe(message)));
    return lines;
  }

  #untilItHas(stream: string, count: number): Promise<void> {
    const { streams } = this.#crew.bed.manager;
    const caughtUp = async (): Promise<boolean> => (await streams.info(stream)).state.last_seq >= count;
    return this.#crew.untilTrue(`${stream} has all ${count} messages`, caughtUp);
  }

  #compare(stream: string, copies: string[], originals: string[]): void {
    const longer = copies.length > originals.length ? copies : originals;
    const at = longer.findIndex((_, position) => copies[position] !== originals[position]);
    this.#crew.expect(at < 0, `${stream} has "${copies[at]}" in place of "${originals[at]}"`);
  }
}
