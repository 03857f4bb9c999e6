import { AckPolicy, type JsMsg } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { KeyTurns } from "../../../simulator/key-turns.ts";
import { numberOf } from "../ledger.ts";
import { REMEMBERS_IDS, WORKER, type Crew, type Scenario } from "./crew.ts";

const STREAM = "ORDERS";
export const PARTITIONS = [`${STREAM}-0`, `${STREAM}-1`];
const KEYS = 16;
const WORKERS_PER_PARTITION = 2;
/** Brokers read the same clock, but round it in their own way. */
const CLOCK_ERROR_MS = 5;

const delayMsOf = (number: number): number => (number % 7 === 0 ? 100 + ((number * 37) % 900) : 0);

/** In a partitioned stream with per-key order, each message comes in its turn, no sooner than it is due, and does come. */
export class HeldBack implements Scenario {
  readonly #crew: Crew;
  /** By number. */
  readonly #dueMs: number[] = [];
  readonly #done = new Set<number>();
  readonly #turns = new KeyTurns();
  readonly #partitionOfKey = new Map<string, string>();

  constructor(crew: Crew) {
    this.#crew = crew;
  }

  async start(): Promise<void> {
    const crew = this.#crew;
    const metadata = { "millrace.partitions": String(PARTITIONS.length) };
    await crew.bed.addStream({ ...REMEMBERS_IDS, name: STREAM, subjects: [`${STREAM}.*`], metadata }, PARTITIONS);
    for (const partition of PARTITIONS) {
      await crew.bed.addConsumer(partition, {
        durable_name: WORKER,
        ack_policy: AckPolicy.Explicit,
        ack_wait: nanos(2000),
        metadata: { "millrace.order_by": "subject", "millrace.nak_backoff": "200ms" },
      });
      for (let count = 0; count < WORKERS_PER_PARTITION; count++) {
        crew.work(partition, () => {
          const pull = this.#turns.pulling();
          return (job) => this.#take(job, pull);
        });
      }
    }
    crew.publish((number) => {
      const delayMs = delayMsOf(number);
      this.#dueMs[number] = Date.now() + delayMs;
      return {
        subject: `${STREAM}.${number % KEYS}`,
        fields: delayMs ? { "Millrace-Delay": `${delayMs}ms` } : undefined,
      };
    });
  }

  async finish(): Promise<void> {
    const crew = this.#crew;
    for (const partition of PARTITIONS) await crew.untilWorkerIsDone(partition);
    for (const number of this.#dueMs.keys()) crew.expect(this.#done.has(number), `order ${number} was never delivered`);
    crew.count("delayed messages", [...this.#done].filter(delayMsOf).length);
    crew.count("turns of a key", this.#turns.handovers);
    crew.count("partitions in use", new Set(this.#partitionOfKey.values()).size);
  }

  /** One publisher sends one order at a time, so their numbers are in stream order. */
  #take(job: JsMsg, pull: number): void {
    const crew = this.#crew;
    const { subject: key, info } = job;
    const number = numberOf(job.string());
    if (number === undefined) return crew.expect(false, `${info.stream} ${job.seq} was changed`);
    const earlyMs = this.#dueMs[number] - Date.now();
    crew.expect(earlyMs <= CLOCK_ERROR_MS, `order ${number} came ${earlyMs} ms early`);
    crew.expect((this.#partitionOfKey.get(key) ?? info.stream) === info.stream, `key ${key} is in two partitions`);
    this.#partitionOfKey.set(key, info.stream);
    const broken = this.#turns.delivered(key, number, pull);
    if (broken) crew.expect(false, broken);
    crew.later(number % 30, () => {
      if (number % 11 === 0 && info.deliveryCount === 1) return job.nak();
      this.#turns.releasing(key, number);
      this.#done.add(number);
      job.ack();
    });
  }
}
