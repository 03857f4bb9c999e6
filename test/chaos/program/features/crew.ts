import { setTimeout as delay } from "node:timers/promises";
import { jetstream, type JetStreamClient, type JsMsg } from "@nats-io/jetstream";
import { headers, nanos, type NatsConnection } from "@nats-io/transport-node";
import { bodyOf } from "../ledger.ts";
import { PATIENCE_MS, REQUEST_TIMEOUT_MS, RETRY_MS, type TestBed } from "../test-bed.ts";

export const WORKER = "worker";
/** A publisher may retry for as long as the cluster is given to mend. */
export const REMEMBERS_IDS = { duplicate_window: nanos(2 * PATIENCE_MS) };
const PUBLISH_GAP_MS = 25;
const MAX_FINDINGS = 20;

/** An application of one feature. */
export interface Scenario {
  start(): Promise<void>;
  /** Once publishing has ended, waits for its streams to come to rest, and judges them. */
  finish(): Promise<void>;
}

export interface Draft {
  subject: string;
  fields?: Record<string, string>;
}

/** The publishers and workers of the features' applications, and what they have found. */
export class Crew {
  readonly bed: TestBed;
  readonly findings: string[] = [];
  /** How often each case was put to the test. */
  readonly checked: Record<string, number> = {};
  readonly #connections: NatsConnection[] = [];
  readonly #senders: Promise<void>[] = [];
  #phase: "publishing" | "draining" | "stopped" = "publishing";
  #turn = 0;

  constructor(bed: TestBed) {
    this.bed = bed;
  }

  get stopped(): boolean {
    return this.#phase === "stopped";
  }

  async connect(): Promise<void> {
    for (const server of this.bed.servers.all) this.#connections.push(await this.bed.connect(server));
  }

  expect(kept: boolean, otherwise: string): void {
    if (!kept && this.findings.length < MAX_FINDINGS) this.findings.push(otherwise);
  }

  count(what: string, times = 1): void {
    this.checked[what] = (this.checked[what] ?? 0) + times;
  }

  /** Publishes the numbers from 0 on, each until it is acknowledged. `draftOf` is called once for each. */
  publish(draftOf: (number: number) => Draft): void {
    const client = this.#nextClient();
    let next = 0;
    this.repeat(PUBLISH_GAP_MS, async () => {
      const number = next++;
      const { subject, fields = {} } = draftOf(number);
      const options = { msgID: String(number), headers: headers() };
      for (const [name, value] of Object.entries(fields)) options.headers.set(name, value);
      while (this.#phase !== "stopped") {
        if (await client.publish(subject, bodyOf(number), options).catch(() => delay(RETRY_MS))) return;
      }
    });
  }

  /** Until publishing ends. */
  repeat(gapMs: number, send: (connection: NatsConnection) => Promise<void>): void {
    const connection = this.#nextConnection();
    const run = async (): Promise<void> => {
      while (this.#phase === "publishing") await Promise.all([send(connection), delay(gapMs)]);
    };
    this.#senders.push(run());
  }

  /** `pulling` is called before each pull, and returns what handles its deliveries. */
  work(stream: string, pulling: () => (job: JsMsg) => void): void {
    const client = this.#nextClient();
    const run = async (): Promise<void> => {
      while (this.#phase !== "stopped") {
        try {
          const worker = await client.consumers.get(stream, WORKER);
          for (;;) {
            const handle = pulling();
            for await (const job of await worker.fetch({ max_messages: 20, expires: 1000 })) handle(job);
          }
        } catch {
          await delay(RETRY_MS);
        }
      }
    };
    void run();
  }

  /** Answers a delivery after a while, unless the run is over by then. */
  later(delayMs: number, answer: () => void): void {
    setTimeout(() => this.#phase !== "stopped" && answer(), delayMs);
  }

  async endPublishing(): Promise<void> {
    let ended = false;
    this.#phase = "draining";
    void Promise.all(this.#senders).then(() => (ended = true));
    await this.untilTrue("every publish is acknowledged", () => ended);
  }

  untilTrue(goal: string, holds: () => boolean | Promise<boolean>): Promise<void> {
    return this.bed.until(goal, async () => {
      if (!(await holds())) throw new Error("it is not so");
    });
  }

  untilWorkerIsDone(stream: string): Promise<void> {
    return this.untilTrue(`the worker of ${stream} is done`, async () => {
      const info = await this.bed.manager.consumers.info(stream, WORKER);
      return info.num_pending + info.num_ack_pending === 0;
    });
  }

  stop(): void {
    this.#phase = "stopped";
  }

  #nextConnection(): NatsConnection {
    return this.#connections[this.#turn++ % this.#connections.length];
  }

  #nextClient(): JetStreamClient {
    return jetstream(this.#nextConnection(), { timeout: REQUEST_TIMEOUT_MS });
  }
}
