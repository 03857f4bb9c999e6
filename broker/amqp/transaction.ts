import { readProperties } from "../model/amqp/properties.ts";
import { preconditionFailed } from "./errors.ts";
import type { Publish } from "./publishing.ts";
import type { Settlement } from "./unsettled.ts";

const MAX_BYTES = 64 * 1024 * 1024;
/** What a publish takes beyond its bytes. */
const PUBLISH_BYTES = 512;

/** What a channel has asked for since its last commit or rollback. */
export class Transaction {
  readonly #publishes: Omit<Publish, "properties">[] = [];
  readonly settlements: Settlement[] = [];
  bytes = 0;

  /** It keeps a copy of the bytes, since they would keep their whole read in memory, and parsed headers take far more. */
  add({ envelope, body, mandatory }: Publish): void {
    this.bytes += PUBLISH_BYTES + envelope.properties.length + envelope.keys.join().length + body.length;
    if (this.bytes > MAX_BYTES) throw preconditionFailed(`a transaction may hold at most ${MAX_BYTES} bytes`);
    const properties = Buffer.from(envelope.properties);
    this.#publishes.push({ mandatory, body: Buffer.from(body), envelope: { ...envelope, properties } });
  }

  *publishes(): Iterable<Publish> {
    for (const publish of this.#publishes)
      yield { ...publish, properties: readProperties(publish.envelope.properties) };
  }
}
