import { Readable } from "node:stream";
import type { Msg, NatsConnection, SubscriptionOptions } from "@nats-io/transport-node";
import { formatBytes } from "../model/format.ts";
import { ClientFailure } from "./failures.ts";

/** As much as a broker holds for a client by default. */
const MAX_WAITING_BYTES = 64 * 1024 * 1024;
/** Roughly what the objects around a message take. */
const MESSAGE_OVERHEAD_BYTES = 256;

/**
 * Publishers cannot be slowed, and the library would hold all that a slow reader leaves. Past the bound, this yields
 * what it has and then throws.
 */
export function boundedSubscription(
  connection: NatsConnection,
  subject: string,
  options: SubscriptionOptions,
): AsyncIterable<Msg> {
  const waiting = new Readable({ objectMode: true, read() {} });
  let waitingBytes = 0;
  let failure: Error | undefined;
  const subscription = connection.subscribe(subject, {
    ...options,
    callback(error, message) {
      if (!error && waitingBytes < MAX_WAITING_BYTES) {
        waitingBytes += bytesOf(message);
        return void waiting.push(message);
      }
      const behind = `The output fell ${formatBytes(MAX_WAITING_BYTES)} behind, so later messages were missed.`;
      failure = error ?? new ClientFailure(behind);
      subscription.unsubscribe();
    },
  });
  void subscription.closed.then(() => waiting.push(null));

  return (async function* () {
    for await (const message of waiting as AsyncIterable<Msg>) {
      waitingBytes -= bytesOf(message);
      yield message;
    }
    if (failure) throw failure;
    if (!connection.isClosed()) return;
    const cause = await connection.closed();
    throw new ClientFailure(`The connection to the broker was lost${cause ? `: ${cause.message}` : ""}.`);
  })();
}

/** The library's type lacks `size`, which counts the subject and the headers too. */
function bytesOf(message: Msg): number {
  return (message as Msg & { size(): number }).size() + MESSAGE_OVERHEAD_BYTES;
}
