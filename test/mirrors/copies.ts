import {
  DeliverPolicy,
  type JsMsg,
  type StreamConfig,
  type StreamInfo,
  type StreamSourceInfo,
} from "@nats-io/jetstream";
import { assert } from "vitest";
import { collect, Fixture } from "../jetstream/fixture.ts";
import { eventually } from "../support/brokers.ts";

/** Adds helpers for stream M, which copies from S. */
export class CopyFixture extends Fixture {
  addCopy(config: object): Promise<StreamInfo> {
    return this.jsm.streams.add({ name: "M", num_replicas: 3, ...config });
  }

  update(name: string, config: object): Promise<StreamInfo> {
    return this.jsm.streams.update(name, config as Partial<StreamConfig>);
  }

  /** All that a stream holds, once that is this many messages. */
  async messages(count: number, stream = "M"): Promise<JsMsg[]> {
    await this.expectCount(count, stream);
    const consumer = await this.js.consumers.get(stream, { deliver_policy: DeliverPolicy.All });
    const messages = await collect(consumer.fetch({ max_messages: count }));
    await consumer.delete();
    return messages;
  }

  async bodies(count: number, stream = "M"): Promise<string[]> {
    return (await this.messages(count, stream)).map((message) => message.string());
  }

  expectCount(count: number, stream = "M"): Promise<void> {
    return eventually(async () => assert.equal((await this.jsm.streams.info(stream)).state.messages, count));
  }

  /** Of the mirror, or of the first source. */
  async link(stream = "M"): Promise<StreamSourceInfo> {
    const { mirror, sources } = await this.jsm.streams.info(stream);
    return mirror ?? sources![0];
  }

  /** Waits until the origin has answered, and all is copied. */
  expectCurrent(stream = "M"): Promise<void> {
    return eventually(async () => {
      const { active, lag, error } = await this.link(stream);
      assert.deepEqual({ answered: active >= 0, lag, error }, { answered: true, lag: 0, error: undefined });
    });
  }

  expectError(text: string, stream = "M"): Promise<void> {
    return eventually(async () => assert.include((await this.link(stream)).error?.description ?? "", text));
  }
}
