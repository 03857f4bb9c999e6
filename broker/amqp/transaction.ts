import { preconditionFailed } from "./errors.ts";
import type { Publish } from "./publishing.ts";
import type { Settlement } from "./unsettled.ts";

const MAX_BYTES = 64 * 1024 * 1024;
/** What a publish takes beyond its bytes. */
const PUBLISH_BYTES = 512;

/** What a channel has asked for since its last commit or rollback. */
export class Transaction {
  readonly publishes: Publish[] = [];
  readonly settlements: Settlement[] = [];
  bytes = 0;

  /** It is copied, since it would keep its whole read in memory. */
  add(publish: Publish): void {
    const { envelope, body } = publish;
    this.bytes += PUBLISH_BYTES + envelope.properties.length + body.length;
    if (this.bytes > MAX_BYTES) throw preconditionFailed(`a transaction may hold at most ${MAX_BYTES} bytes`);
    this.publishes.push({
      ...publish,
      body: Buffer.from(body),
      envelope: { ...envelope, properties: Buffer.from(envelope.properties) },
    });
  }
}
