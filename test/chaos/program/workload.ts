import { setTimeout as delay } from "node:timers/promises";
import { AckPolicy, jetstream, RetentionPolicy, type JetStreamClient } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import type { Server } from "../../support/processes.ts";
import { bodyOf, Ledger } from "./ledger.ts";
import { Pauses } from "./pauses.ts";
import { readStream } from "./reading.ts";
import { PATIENCE_MS, REQUEST_TIMEOUT_MS, RETRY_MS, type TestBed } from "./test-bed.ts";

/** Keeps everything, so that each replica can be read back. */
export const HISTORY = "HISTORY";
/** A work queue, whose files keep being compacted and removed. */
const JOBS = "JOBS";
const STREAMS = [HISTORY, JOBS];
const LANES_PER_STREAM = 16;
const WORKER = "worker";

/** Careful publishers on every broker and a worker for each stream, all through the official client. */
export class Workload {
  readonly ledgers: ReadonlyMap<string, Ledger> = new Map(STREAMS.map((stream) => [stream, new Ledger()]));
  readonly #pauses = new Map(STREAMS.map((stream) => [stream, new Pauses()]));
  readonly #bed: TestBed;
  readonly #publishers: Promise<void>[] = [];
  #phase: "publishing" | "draining" | "stopped" = "publishing";

  constructor(bed: TestBed) {
    this.#bed = bed;
  }

  async start(rate: number): Promise<void> {
    const bed = this.#bed;
    // A publisher may retry for as long as the cluster is given to mend.
    const common = { duplicate_window: nanos(2 * PATIENCE_MS) };
    await bed.addStream({ name: HISTORY, ...common });
    await bed.addStream({ name: JOBS, retention: RetentionPolicy.Workqueue, ...common });
    const worker = { durable_name: WORKER, ack_policy: AckPolicy.Explicit, ack_wait: nanos(3000) };
    for (const stream of STREAMS) await bed.addConsumer(stream, worker);
    await bed.untilWhole();

    const connections = await Promise.all(bed.servers.all.map((server) => bed.connect(server)));
    const clients = connections.map((connection) => jetstream(connection, { timeout: REQUEST_TIMEOUT_MS }));
    const gapMs = (1000 * LANES_PER_STREAM * STREAMS.length) / rate;
    for (const [position, stream] of STREAMS.entries()) {
      this.#pauses.set(stream, new Pauses());
      let next = 0;
      for (let lane = 0; lane < LANES_PER_STREAM; lane++) {
        this.#publishers.push(this.#publish(clients[lane % clients.length], stream, () => next++, gapMs));
      }
      void this.#work(clients[position], stream);
    }
  }

  /** The longest that a stream went without acknowledging a publish, since the last call. */
  takeLongestPauseMs(): number {
    return Math.max(...Array.from(this.#pauses.values(), (pauses) => pauses.takeLongestMs()));
  }

  /** Reads the whole history from that broker's own files, by making it the leader. */
  async audit(server: Server): Promise<void> {
    const ledger = this.ledgers.get(HISTORY)!;
    const judge = ledger.expectAll();
    const found: (number | undefined)[] = [];
    await readStream(
      this.#bed,
      HISTORY,
      (message) => (found[message.seq] = ledger.see(message.seq, message.string())),
      server,
    );
    judge((sequence) => found[sequence]);
  }

  /** Stops publishing, lets the workers finish, and checks that they got everything. */
  async drain(): Promise<void> {
    const bed = this.#bed;
    let published = false;
    this.#phase = "draining";
    void Promise.all(this.#publishers).then(() => (published = true));
    for (const [stream, ledger] of this.ledgers) {
      await bed.until(`the worker of ${stream} is done`, async () => {
        if (!published) throw new Error("publishes are still unacknowledged");
        const { num_pending: pending, num_ack_pending: unacked } = await bed.manager.consumers.info(stream, WORKER);
        if (pending + unacked > 0) throw new Error(`${pending} messages are pending and ${unacked} unacked`);
      });
      ledger.checkAllSeen();
    }
  }

  stop(): void {
    this.#phase = "stopped";
  }

  async #publish(client: JetStreamClient, stream: string, takeNumber: () => number, gapMs: number): Promise<void> {
    let unacknowledged: number | undefined;
    while (this.#phase === "publishing" || (this.#phase === "draining" && unacknowledged !== undefined)) {
      const number = (unacknowledged ??= takeNumber());
      const gap = delay(gapMs);
      const ack = await client.publish(stream, bodyOf(number), { msgID: String(number) }).catch(() => delay(RETRY_MS));
      if (!ack) continue;
      unacknowledged = undefined;
      this.ledgers.get(stream)!.promise(number, ack.seq);
      this.#pauses.get(stream)!.acknowledged();
      await gap;
    }
  }

  /** A delivery may cross its ack on the way, so only a pull made after the confirmation can show an ack undone. */
  async #work(client: JetStreamClient, stream: string): Promise<void> {
    const ledger = this.ledgers.get(stream)!;
    const confirmedDuringPull: number[] = [];
    let pull = 0;
    while (this.#phase !== "stopped") {
      try {
        const worker = await client.consumers.get(stream, WORKER);
        for (;;) {
          pull++;
          for await (const job of await worker.fetch({ max_messages: 500, expires: 1000 })) {
            ledger.see(job.seq, job.string());
            if (confirmedDuringPull[job.seq] < pull) ledger.acksUndone.add(job.seq);
            // An ack that a fault swallows is made again when the job comes back.
            job.ackAck().then(
              () => (confirmedDuringPull[job.seq] ??= pull),
              () => {},
            );
          }
        }
      } catch {
        await delay(RETRY_MS);
      }
    }
  }
}
