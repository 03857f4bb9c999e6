import assert from "node:assert/strict";
import type { Client } from "../client.ts";
import { KeyTurns } from "../key-turns.ts";
import { addConsumer, answer, owedBy, pull, readMessages, type Delivered } from "../reading.ts";
import { bodyOf, repeat, twice, type Stage, type StreamDraft, type Workload } from "../stage.ts";
import { START_MS } from "../world.ts";

const STREAM = "ORDERS";
const WORKER = "worker";
const BACKOFF_MS = [150, 600];
const KEYS = ["a", "b", "c", "d", "e", "f"];
/** Workers get nowhere with this key until all others are done. */
const STUCK = "stuck";
/** This key's messages are due long after the simulation. */
const DISTANT = "distant";
const DISTANT_MS = 3_600_000;

interface Order {
  key: string;
  delayed: boolean;
  dueMs: number;
  /** Where its publish was acknowledged. */
  sequence?: number;
  released?: boolean;
  /** When its ack was confirmed. */
  doneMs?: number;
  /** Of the last nak that was confirmed. */
  nak?: { confirmedMs: number; dueMs: number };
}

/**
 * Messages that a consumer holds back, by a delay, a backoff or their key, come neither early nor out of turn, hold
 * up no others, and do come in the end.
 */
export class HeldBack implements Workload {
  readonly config: StreamDraft;
  readonly #stage: Stage;
  readonly #delayedShare: number;
  readonly #turns: KeyTurns | undefined;
  /** By body. */
  readonly #orders = new Map<string, Order>();
  #stuck = true;

  constructor(stage: Stage, { ordered }: { ordered: boolean }) {
    const { chance } = stage.world;
    this.#stage = stage;
    this.#turns = ordered ? new KeyTurns() : undefined;
    this.#delayedShare = ordered ? chance.pick([0, 0, 0.2]) : 0.7;
    const retention = chance.pick(["workqueue", "interest", "limits"]);
    this.config = { ...stage.draft(STREAM), subjects: [`${STREAM}.*`], retention };
  }

  prepare(client: Client) {
    const { chance } = this.#stage.world;
    return addConsumer(client, STREAM, WORKER, {
      ack_wait: 400e6,
      max_ack_pending: chance.pick([1000, 1000, 5]),
      filter_subject: chance.pick([undefined, `${STREAM}.*`]),
      metadata: {
        "millrace.nak_backoff": BACKOFF_MS.map((ms) => `${ms}ms`).join(),
        "millrace.order_by": this.#turns && chance.pick(["subject", "token:2", "header:Key"]),
      },
    });
  }

  run() {
    const stage = this.#stage;
    return Promise.all([
      twice(() => repeat(stage, 60, (client) => this.#publish(client))),
      ...stage.pinnedClients().map((client) => repeat(stage, 30, (own) => this.#work(own, 0.3), client)),
    ]);
  }

  async settle(client: Client) {
    const stage = this.#stage;
    await stage.outwaitRequests();
    await stage.until("a message is never delivered, or is held up by another key", async () => {
      await this.#work(client, 0);
      const orders = [...this.#orders.values()].filter(({ key }) => key !== STUCK && key !== DISTANT);
      return orders.every(({ sequence, released }) => sequence === undefined || released);
    });
    const stuck = [...this.#orders.values()].filter(({ key, sequence }) => key === STUCK && sequence !== undefined);
    if (this.#turns) stage.checked("messages behind a stuck one", Math.max(stuck.length - 1, 0));
    this.#stuck = false;
    const distant = (await readMessages(client, STREAM)).filter(({ subject }) => subject.endsWith(DISTANT)).length;
    await stage.until("a message is never delivered", async () => {
      await this.#work(client, 0);
      return (await owedBy(client, STREAM, WORKER)) <= distant;
    });
  }

  async verify(client: Client) {
    const stored = await readMessages(client, STREAM);
    const left = stored.filter(({ body }) => !this.#orderOf(body).released);
    for (const { sequence, subject } of left) assert(subject.endsWith(DISTANT), `${sequence} was never delivered`);
    assert.equal(await owedBy(client, STREAM, WORKER), left.length, "the consumer has lost track of a message");
    if (this.config.retention !== "limits") assert.equal(stored.length, left.length, "an ack was undone");
    assert.deepEqual(await pull(client, STREAM, WORKER), [], "a message came early, or came back");
    return stored;
  }

  async conclude(client: Client) {
    const stage = this.#stage;
    const stored = new Set((await readMessages(client, STREAM)).map(({ body }) => body));
    for (const [body, { sequence, released, delayed }] of this.#orders) {
      assert(sequence === undefined || released || stored.has(body), `message ${sequence} was lost`);
      if (delayed && released) stage.checked("delayed messages");
    }
    if (this.#turns) stage.checked("turns of a key", this.#turns.handovers);
  }

  #orderOf(body: string): Order {
    return this.#orders.get(body) ?? assert.fail("a body was changed");
  }

  async #publish(client: Client): Promise<void> {
    const { chance, nowMs } = this.#stage.world;
    const delayed = chance.happens(this.#delayedShare);
    const key = delayed && chance.happens(0.1) ? DISTANT : chance.pick(this.#turns ? [...KEYS, STUCK] : KEYS);
    const delayMs = key === DISTANT ? DISTANT_MS : 1 + chance.below(chance.pick([300, 2000]));
    const order: Order = { key, delayed, dueMs: delayed ? Math.floor(nowMs) + delayMs : 0 };
    const delay = chance.pick([`${delayMs}ms`, new Date(START_MS + order.dueMs).toISOString()]);
    const body = bodyOf(this.#stage);
    this.#orders.set(body, order);
    const ack = await client.json(`${STREAM}.${key}`, body, { Key: key, ...(delayed && { "Millrace-Delay": delay }) });
    if (!ack || ack.error) return;
    order.sequence = ack.seq;
    this.#stage.acknowledged++;
  }

  /** That share of the deliveries is ignored or gets a nak. */
  async #work(client: Client, failing: number): Promise<void> {
    const { world } = this.#stage;
    const askedMs = world.nowMs;
    const number = this.#turns?.pulling() ?? 0;
    const deliveries = await pull(client, STREAM, WORKER);
    for (const delivery of deliveries) this.#judge(delivery, askedMs, number);
    await Promise.all(deliveries.map((delivery) => this.#answer(client, delivery, world.chance.happens(failing))));
  }

  #judge({ sequence, body, atMs }: Delivered, askedMs: number, pullNumber: number): void {
    const stage = this.#stage;
    const { key, dueMs, doneMs = Infinity, nak } = this.#orderOf(body);
    const latestMs = atMs + stage.clockSpreadMs;
    assert(latestMs >= dueMs, `message ${sequence} came ${dueMs - atMs} ms early`);
    assert(doneMs >= askedMs, `message ${sequence} came back after its ack`);
    if (nak && nak.confirmedMs < askedMs) {
      assert(latestMs >= nak.dueMs, `message ${sequence} came back ${nak.dueMs - atMs} ms before its backoff ended`);
      stage.checked("redeliveries after a backoff");
    }
    const broken = this.#turns?.delivered(key, sequence, pullNumber);
    assert(!broken, broken);
  }

  async #answer(client: Client, delivery: Delivered, fails: boolean): Promise<void> {
    const { world } = this.#stage;
    const order = this.#orderOf(delivery.body);
    await world.sleep(world.chance.between(0, 40));
    if (fails || (order.key === STUCK && this.#stuck)) {
      if (world.chance.happens(0.4)) return;
      const dueMs = world.nowMs + BACKOFF_MS[Math.min(delivery.deliveries, BACKOFF_MS.length) - 1];
      if (await answer(client, delivery, "-NAK")) order.nak = { confirmedMs: world.nowMs, dueMs };
      return;
    }
    order.released = true;
    this.#turns?.releasing(order.key, delivery.sequence);
    if (await answer(client, delivery, world.chance.pick(["+ACK", "+ACK", "+TERM"]))) order.doneMs ??= world.nowMs;
  }
}
