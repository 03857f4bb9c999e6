import assert from "node:assert/strict";
import type { Client } from "../client.ts";
import { readMessages, storedOf, type Stored } from "../reading.ts";
import { bodyOf, repeat, type Stage, type StreamDraft, type Workload } from "../stage.ts";

const COPY = "COPY";

/** A stream that is copied, with its publisher. */
class Origin {
  readonly config: StreamDraft;
  /** As a mirror or a source names it. */
  readonly link: { name: string; filter_subject?: string };
  readonly #stage: Stage;
  /** Its own limit may take a message before the copy has it. */
  readonly #forgets: boolean;
  /** A message leaves it once the copy has it. */
  readonly #queues: boolean;
  /** By body. */
  readonly #sent = new Map<string, { subject: string; sequence?: number }>();

  constructor(stage: Stage, name: string) {
    const { chance } = stage.world;
    const kind = chance.pick([
      {},
      {},
      { max_msgs_per_subject: 3 },
      { retention: "workqueue" },
      { retention: "interest" },
    ]);
    this.#stage = stage;
    this.#forgets = "max_msgs_per_subject" in kind;
    this.#queues = "retention" in kind;
    this.config = { ...stage.draft(name), subjects: [`${name}.>`], ...kind };
    this.link = { name, filter_subject: chance.pick([undefined, `${name}.odd.*`]) };
  }

  run(): Promise<void> {
    const stage = this.#stage;
    const { chance } = stage.world;
    const publish = async (client: Client) => {
      const subject = `${this.config.name}.${chance.pick(["odd", "odd", "even"])}.${chance.below(3)}`;
      const body = bodyOf(stage);
      this.#sent.set(body, { subject });
      const ack = await client.json(subject, body, { Colour: "red" });
      if (!ack || ack.error) return;
      this.#sent.set(body, { subject, sequence: ack.seq });
      stage.acknowledged++;
    };
    return repeat(stage, 80, (client) =>
      Promise.all(Array.from({ length: 1 + chance.below(4) }, () => publish(client))),
    );
  }

  /** The copies come in the order in which they are stored, and bear this stream's sequences. */
  async judge(client: Client, copies: Stored[], keepsTimes: boolean): Promise<void> {
    const { name } = this.config;
    const copied = new Map<string, Stored>();
    let last = 0;
    for (const copy of copies) {
      const { sequence, subject, body, headers } = copy;
      const sent = this.#sent.get(body) ?? assert.fail(`${name} ${sequence} was changed`);
      assert(!copied.has(body), `${name} ${sequence} was copied twice`);
      assert(sequence > last, `${name} ${sequence} was copied after ${last}`);
      assert(this.#matches(subject), `${name} ${sequence} was copied despite the filter`);
      const original = [sent.sequence ?? sequence, sent.subject, "red"];
      assert.deepEqual([sequence, subject, headers.Colour], original, `the copy of ${name} ${sequence} differs`);
      copied.set(body, copy);
      last = sequence;
    }
    const kept = (await readMessages(client, name)).filter(({ subject }) => this.#matches(subject));
    for (const original of kept) {
      const copy = copied.get(original.body) ?? assert.fail(`${name} ${original.sequence} was not copied`);
      assert.equal(copy.sequence, original.sequence, `the copy of ${name} ${original.sequence} differs`);
      if (keepsTimes) assert.deepEqual(copy, original, `the copy of ${name} ${original.sequence} differs`);
    }
    if (this.#queues) this.#stage.checked("copies out of a queue", copies.length);
    if (this.#forgets) return;
    assert.equal(kept.length, this.#queues ? 0 : copies.length, `${name} has other messages than it should`);
    for (const [body, { sequence, subject }] of this.#sent)
      assert(
        sequence === undefined || !this.#matches(subject) || copied.has(body),
        `${name} ${sequence} was not copied`,
      );
  }

  #matches(subject: string): boolean {
    return !this.link.filter_subject || subject.includes(".odd.");
  }
}

/** A mirror equals its origin in sequence, time and body. A stream with sources has each of their messages once, in order. */
export class Copies implements Workload {
  readonly config: StreamDraft;
  readonly others: StreamDraft[];
  readonly #stage: Stage;
  readonly #origins: Origin[];
  /** What readers of the copy were shown during the faults. */
  readonly #shown: Stored[] = [];

  constructor(stage: Stage, kind: "mirror" | "sources") {
    this.#stage = stage;
    this.#origins = (kind === "mirror" ? ["EAST"] : ["EAST", "WEST"]).map((name) => new Origin(stage, name));
    const links = this.#origins.map(({ link }) => link);
    this.config = { ...stage.draft(COPY), [kind]: kind === "mirror" ? links[0] : links };
    this.others = this.#origins.map(({ config }) => config);
  }

  /** A stream with interest keeps messages for a link only once that has reached it. */
  prepare(client: Client) {
    return this.#stage.until("the links are up", async () => (await this.#links(client)).every(isUp));
  }

  run() {
    const { chance } = this.#stage.world;
    const look = async (client: Client) => {
      const subject = `${chance.pick(this.others).name}.>`;
      const found = await client.json(`$JS.API.STREAM.MSG.GET.${COPY}`, { last_by_subj: subject });
      if (found?.message) this.#shown.push(storedOf(found.message));
    };
    return Promise.all([...this.#origins.map((origin) => origin.run()), repeat(this.#stage, 100, look)]);
  }

  async settle(client: Client) {
    const caughtUp = async () => (await this.#links(client)).every((link) => isUp(link) && link.lag === 0);
    await this.#stage.outwaitRequests();
    await this.#stage.until("the copy has caught up", caughtUp);
    // The lag is that of the origin's last answer, so only an answer from now on counts.
    const sinceMs = this.#stage.world.nowMs;
    await this.#stage.until("the origins answer", async () => {
      const passedNs = (this.#stage.world.nowMs - sinceMs) * 1e6;
      return (await this.#links(client)).every((link) => isUp(link) && link.lag === 0 && link.active < passedNs);
    });
  }

  verify(client: Client, stream: string) {
    return readMessages(client, stream);
  }

  async conclude(client: Client) {
    const copies = await readMessages(client, COPY);
    for (const shown of this.#shown) {
      const copy = copies.find(({ sequence }) => sequence === shown.sequence);
      assert.deepEqual(copy, shown, `copy ${shown.sequence} was read, and then lost or changed`);
    }
    const isMirror = "mirror" in this.config;
    for (const origin of this.#origins) {
      const own = copies.filter(({ subject }) => subject.startsWith(`${origin.config.name}.`));
      await origin.judge(client, isMirror ? own : own.map(asInOrigin), isMirror);
    }
    this.#stage.checked(isMirror ? "mirrored messages" : "sourced messages", copies.length);
  }

  async #links(client: Client): Promise<any[]> {
    const { mirror, sources } = await client.insist(`$JS.API.STREAM.INFO.${COPY}`);
    return mirror ? [mirror] : sources;
  }
}

function isUp({ active, error }: any): boolean {
  return active >= 0 && !error;
}

function asInOrigin(copy: Stored): Stored {
  return { ...copy, sequence: Number(copy.headers["Nats-Stream-Source"].split(" ")[1]) };
}
