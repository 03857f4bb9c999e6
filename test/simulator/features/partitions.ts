import assert from "node:assert/strict";
import type { Client } from "../client.ts";
import { readMessages } from "../reading.ts";
import { bodyOf, repeat, twice, type Stage, type StreamDraft, type Workload } from "../stage.ts";

const STREAM = "EVENTS";
const KEYS = 8;

/** Each key stays in one partition and in order, and no acknowledged message is lost or doubled. */
export class Partitions implements Workload {
  readonly config: StreamDraft;
  readonly groups: string[];
  readonly #stage: Stage;
  /** Where each body was acknowledged. */
  readonly #places = new Map<string, string>();

  constructor(stage: Stage) {
    const { chance } = stage.world;
    const count = chance.pick([2, 3]);
    const metadata = {
      "millrace.partitions": String(count),
      "millrace.partition_by": chance.pick(["subject", "token:2", "header:Key"]),
    };
    this.#stage = stage;
    this.config = { ...stage.draft(STREAM), subjects: [`${STREAM}.*`], metadata };
    this.groups = Array.from({ length: count }, (_, partition) => `${STREAM}-${partition}`);
  }

  run() {
    return twice(() => repeat(this.#stage, 120, (client) => this.#burst(client)));
  }

  settle() {
    return this.#stage.outwaitRequests();
  }

  verify(client: Client, stream: string) {
    return readMessages(client, stream);
  }

  async conclude(client: Client) {
    const homes = new Map<string, string>();
    const found = new Map<string, string>();
    for (const partition of this.groups) {
      for (const { sequence, subject, body } of await readMessages(client, partition)) {
        assert.equal(homes.get(subject) ?? partition, partition, `key ${subject} is in two partitions`);
        assert(!found.has(body), "a message was stored twice");
        homes.set(subject, partition);
        found.set(body, `${partition} ${sequence}`);
      }
    }
    for (const [body, place] of this.#places) assert.equal(found.get(body), place, `message ${place} was lost`);
    if (new Set(homes.values()).size > 1) this.#stage.checked("messages spread over partitions", found.size);
  }

  async #burst(client: Client): Promise<void> {
    const { chance } = this.#stage.world;
    const sent = Array.from({ length: 1 + chance.below(8) }, () => {
      const [key, body] = [String(chance.below(KEYS)), bodyOf(this.#stage)];
      const answer = client.json(`${STREAM}.${key}`, body, { Key: key });
      return { answer, body, lane: `${client.connection} ${key}` };
    });
    const lastSequences = new Map<string, number>();
    for (const { answer, body, lane } of sent) {
      const ack = await answer;
      if (!ack || ack.error) continue;
      assert(ack.seq > (lastSequences.get(lane) ?? 0), "a key's publishes were reordered");
      lastSequences.set(lane, ack.seq);
      this.#places.set(body, `${ack.stream} ${ack.seq}`);
      this.#stage.acknowledged++;
    }
  }
}
