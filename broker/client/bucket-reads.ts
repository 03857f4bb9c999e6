import type { PushConsumer } from "@nats-io/jetstream";

/**
 * Reads one of the library's listings of a bucket to its end, and deletes the consumer behind it. The library would
 * leave that for five minutes, looking like a consumer that nobody reads.
 */
export async function* readOnce<Item>(listing: AsyncIterable<Item>): AsyncGenerator<Item> {
  try {
    yield* listing;
  } finally {
    await (listing as { _data?: PushConsumer })._data?.delete().catch(() => {});
  }
}
