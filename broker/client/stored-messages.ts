import type { StoredMsg } from "@nats-io/jetstream";
import type { Client } from "./client.ts";

const MAX_READS_AT_ONCE = 64;

/** Reads without a consumer, which a work queue would refuse and an interest stream would count. */
export async function* storedMessages(
  client: Client,
  stream: string,
  { first, last, filter }: { first: number; last: number; filter?: string },
): AsyncGenerator<StoredMsg> {
  let width = 1;
  for (let from = Math.max(first, 1); from <= last;) {
    const asked = Array.from({ length: width }, (_, offset) => client.nextStored(stream, from + offset, filter));
    let found = 0;
    for (const message of await Promise.all(asked)) {
      if (!message || message.seq > last) return;
      if (message.seq < from) continue;
      from = message.seq + 1;
      found++;
      yield message;
    }
    // Within a gap, every request finds the same message.
    width = Math.min(found * 2, MAX_READS_AT_ONCE);
  }
}
