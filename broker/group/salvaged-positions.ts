import type { LinkPosition } from "../model/link-contract.ts";
import { isCopyLink, linksOf, readSourceHeader, SOURCE_HEADER } from "../model/origins.ts";
import type { MessageRecord } from "../model/records.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { headersOf } from "../stream/headers.ts";
import type { Remains } from "./remains.ts";

/** Where a salvaged stream's links go on, so that none brings again what the stream still has. */
export class SalvagedPositions {
  readonly #positions: Map<string, LinkPosition>;
  /** Sources whose positions went with a checkpoint. */
  readonly #missing: Set<string>;

  constructor({ positions, lastSequence }: Remains, config: StreamConfig) {
    this.#positions = new Map(positions.byLink);
    this.#missing = new Set(
      config.sources ? [...linksOf(config).keys()].filter((link) => !this.#positions.has(link)) : [],
    );
    if (!config.mirror) return;
    // The sequences of a lost end stay used.
    for (const [link, position] of this.#positions)
      if (isCopyLink(link)) this.#positions.set(link, { ...position, number: Math.max(position.number, lastSequence) });
  }

  /** Of each message, in order. */
  note(message: MessageRecord): void {
    if (this.#missing.size === 0) return;
    const source = readSourceHeader(headersOf(message).get(SOURCE_HEADER));
    if (source && this.#missing.has(source.link))
      this.#positions.set(source.link, { origin: "", number: source.sequence });
  }

  list(): [string, LinkPosition][] {
    return [...this.#positions];
  }
}
