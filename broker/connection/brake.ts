import type { Channel } from "../host/host.ts";
import type { Gate } from "../routing/gate.ts";

/** Pauses the reading of a connection while any of the gates that it waits for is closed. */
export class Brake {
  readonly #channel: Channel;
  readonly #gates = new Set<Gate>();

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** Silence is then no sign of a dead client. */
  get applied(): boolean {
    return this.#gates.size > 0;
  }

  waitFor(gate: Gate): void {
    const gates = this.#gates;
    if (!gate.closed || gates.has(gate)) return;
    if (gates.add(gate).size === 1) this.#channel.pause();
    gate.whenOpen(() => {
      gates.delete(gate);
      if (gates.size === 0) this.#channel.resume();
    });
  }
}
