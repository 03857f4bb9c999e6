import assert from "node:assert/strict";
import type { Client } from "./client.ts";
import { readAll } from "./reading.ts";
import { bodyOf, repeat, twice, type Stage, type Workload } from "./stage.ts";

const NOT_FOUND = 10037;
const WRONG_LAST_SEQUENCE = 10071;

/** No acknowledged message is lost, changed, stored twice or reordered. */
export class Journal implements Workload {
  readonly config;
  readonly #acknowledged = new Map<number, string>();
  readonly #stage: Stage;
  readonly #refused = new Set<string>();

  constructor(stage: Stage, config: Workload["config"]) {
    this.#stage = stage;
    this.config = { subjects: [`${config.name}.*`], ...config };
  }

  run() {
    return twice(() => repeat(this.#stage, 160, (client) => this.#burst(client)));
  }

  async verify(client: Client) {
    const stored = await readAll(client, this.config.name);
    for (const [sequence, body] of this.#acknowledged)
      assert.equal(stored.get(sequence), body, `message ${sequence} was lost`);
    assert.equal(new Set(stored.values()).size, stored.size, "a message was stored twice");
    for (const body of stored.values()) assert(!this.#refused.has(body), "a refused message was stored");
    return stored;
  }

  conclude(client: Client) {
    return client.insist(`${this.config.name}.9`, "last");
  }

  async #burst(client: Client): Promise<void> {
    const { chance } = this.#stage.world;
    const bodies = Array.from({ length: 1 + chance.below(6) }, () => bodyOf(this.#stage));
    const sent = bodies.map((body) => ({
      answer: client.json(`${this.config.name}.${chance.below(5)}`, body),
      connection: client.connection,
      body,
    }));
    let last = { sequence: 0, connection: 0 };
    for (const { answer, connection, body } of sent) {
      const ack = await answer;
      if (ack?.error) this.#refused.add(body);
      if (!ack || ack.error) continue;
      assert(!this.#acknowledged.has(ack.seq), `sequence ${ack.seq} was acknowledged twice`);
      assert(connection !== last.connection || ack.seq > last.sequence, "publishes were reordered");
      this.#acknowledged.set(ack.seq, body);
      this.#stage.acknowledged++;
      last = { sequence: ack.seq, connection };
    }
  }
}

/** Every job is delivered until it is acked, and a confirmed ack is never undone. */
export class Jobs implements Workload {
  readonly config;
  readonly #stage: Stage;
  readonly #published = new Map<number, string>();
  readonly #acked = new Set<number>();
  /** When each ack was confirmed. */
  readonly #confirmedMs = new Map<number, number>();

  constructor(stage: Stage, config: Workload["config"]) {
    this.#stage = stage;
    this.config = { subjects: [config.name], retention: "workqueue", ...config };
  }

  async prepare(client: Client) {
    const { name } = this.config;
    const config = { durable_name: "C", ack_policy: "explicit", ack_wait: 700e6 };
    await client.insist(`$JS.API.CONSUMER.CREATE.${name}.C`, { stream_name: name, config });
  }

  run() {
    const publishing = repeat(this.#stage, 40, async (client) => {
      const body = bodyOf(this.#stage);
      const publish = () => client.json(this.config.name, body, { "Nats-Msg-Id": body.slice(0, 16) });
      const ack = (await publish()) ?? (await publish());
      if (!ack || ack.error) return;
      this.#published.set(ack.seq, body);
      this.#stage.acknowledged++;
    });
    return Promise.all([publishing, twice(() => repeat(this.#stage, 100, (client) => this.#work(client)))]);
  }

  async verify(client: Client) {
    const stored = await readAll(client, this.config.name);
    for (const sequence of this.#confirmedMs.keys()) assert(!stored.has(sequence), `the ack of ${sequence} was undone`);
    for (const [sequence, body] of this.#published) {
      if (!this.#acked.has(sequence)) assert.equal(stored.get(sequence), body, `job ${sequence} was lost`);
    }
    assert.equal(new Set(stored.values()).size, stored.size, "a job was stored twice despite its id");
    const info = await client.insist(`$JS.API.CONSUMER.INFO.${this.config.name}.C`);
    assert.equal(info.num_pending + info.num_ack_pending, stored.size, "the consumer has lost track of a job");
    return stored;
  }

  conclude(client: Client) {
    return client.insist(this.config.name, "last");
  }

  async #work(client: Client): Promise<void> {
    const { world } = this.#stage;
    const askedMs = world.nowMs;
    const pull = JSON.stringify({ batch: 5, expires: 200e6 });
    const jobs = await client.gather(`$JS.API.CONSUMER.MSG.NEXT.${this.config.name}.C`, pull, {}, 5);
    const settle = async ({ reply, body }: { reply: string; body: string }) => {
      const sequence = Number(reply.split(".").at(-4));
      assert((this.#confirmedMs.get(sequence) ?? Infinity) >= askedMs, `job ${sequence} came back after its ack`);
      assert.equal(body, this.#published.get(sequence) ?? body, `job ${sequence} was changed`);
      // Some jobs are never done, and keep old segments alive.
      if (sequence % 50 === 1) return void client.request(reply, '-NAK {"delay":3000000000}');
      if (world.chance.happens(0.1)) return;
      this.#acked.add(sequence);
      if ((await client.request(reply, "+ACK"))?.headers === "") this.#confirmedMs.set(sequence, world.nowMs);
    };
    await Promise.all(jobs.filter(({ reply }) => reply.startsWith("$JS.ACK")).map(settle));
  }
}

/** Compare-and-set on a few keys is linearizable. Each value names the revision that it replaced. */
export class Registers implements Workload {
  readonly config;
  readonly #stage: Stage;
  /** For each key, the highest revision that anybody has been told of. */
  readonly #known = [0, 0, 0];
  readonly #successors = new Map<string, number>();

  constructor(stage: Stage, config: Workload["config"]) {
    this.#stage = stage;
    this.config = { subjects: [`${config.name}.*`], max_msgs_per_subject: 1, ...config };
  }

  run() {
    const { chance } = this.#stage.world;
    const read = (client: Client) => this.#read(client, chance.below(this.#known.length));
    // One reader stays with each broker, so that a leader which has been replaced unawares is asked too.
    const readers = this.#stage.pinnedClients().map((client) => repeat(this.#stage, 150, read, client));
    return Promise.all([twice(() => repeat(this.#stage, 120, (client) => this.#swap(client))), ...readers]);
  }

  async verify(client: Client) {
    const revisions: unknown[] = [];
    for (const key of this.#known.keys()) revisions.push(await this.#read(client, key, true));
    return revisions;
  }

  conclude(client: Client) {
    return client.insist(`${this.config.name}.9`, "last");
  }

  async #read(client: Client, key: number, insist = false): Promise<number | undefined> {
    const { name } = this.config;
    const floor = this.#known[key];
    const request = [`$JS.API.STREAM.MSG.GET.${name}`, { last_by_subj: `${name}.${key}` }] as const;
    const answer = await (insist ? client.insist(...request, NOT_FOUND) : client.json(...request));
    if (!answer || (answer.error && answer.error.err_code !== NOT_FOUND)) return undefined;
    const revision = answer.message?.seq ?? 0;
    assert(revision >= floor, `key ${key} was read at revision ${revision}, after ${floor} was seen`);
    if (revision > 0) this.#saw(key, Number.parseInt(atob(answer.message.data)), revision);
    return revision;
  }

  async #swap(client: Client): Promise<void> {
    const { chance } = this.#stage.world;
    // The first key is cold.
    const key = this.#known[0] === 0 ? 0 : 1 + chance.below(this.#known.length - 1);
    const expected = await this.#read(client, key);
    if (expected === undefined) return;
    const headers = { "Nats-Expected-Last-Subject-Sequence": String(expected) };
    const answer = await client.json(`${this.config.name}.${key}`, `${expected} ${bodyOf(this.#stage)}`, headers);
    if (answer && !answer.error) {
      this.#saw(key, expected, answer.seq);
      this.#stage.acknowledged++;
    }
    if (answer?.error?.err_code !== WRONG_LAST_SEQUENCE) return;
    const actual = Number(answer.error.description.split(" ").at(-1));
    assert(actual > expected, `key ${key} went back from revision ${expected} to ${actual}`);
    this.#known[key] = Math.max(this.#known[key], actual);
  }

  #saw(key: number, replaced: number, revision: number): void {
    const slot = `${key}@${replaced}`;
    assert.equal(this.#successors.get(slot) ?? revision, revision, `two swaps of ${slot} succeeded`);
    this.#successors.set(slot, revision);
    this.#known[key] = Math.max(this.#known[key], revision);
  }
}

/** Streams come and go. What was created exists, and what was deleted does not. */
export class Churn implements Workload {
  readonly config = { name: "SCRATCH", num_replicas: 3, storage: "memory" };
  readonly #stage: Stage;
  readonly #exists = new Map<string, boolean>();
  #serial = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  run() {
    const { chance } = this.#stage.world;
    return repeat(this.#stage, 400, async (client) => {
      await client.json(this.config.name, bodyOf(this.#stage));
      const old = [...this.#exists].find(([, exists]) => exists)?.[0];
      const name = old && chance.happens(0.6) ? old : `T${++this.#serial}`;
      const config = { name, num_replicas: 3, storage: chance.pick(["file", "memory"]) };
      this.#exists.delete(name);
      const answer = await (name === old
        ? client.json(`$JS.API.STREAM.DELETE.${name}`)
        : client.json(`$JS.API.STREAM.CREATE.${name}`, config));
      if (answer && !answer.error) this.#exists.set(name, name !== old);
    });
  }

  async verify(client: Client) {
    const { streams } = await client.insist("$JS.API.STREAM.NAMES");
    for (const [name, exists] of this.#exists) {
      assert.equal(streams.includes(name), exists, `whether stream ${name} exists`);
      if (exists) await client.insist(`$JS.API.STREAM.INFO.${name}`);
    }
    return readAll(client, this.config.name);
  }

  conclude(client: Client) {
    return client.insist(this.config.name, "last");
  }
}
