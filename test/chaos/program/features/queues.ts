import { setTimeout as delay } from "node:timers/promises";
import { connect, type ConfirmChannel, type ConsumeMessage } from "amqplib";
import { streamNameOf } from "../../../../broker/model/amqp/queue.ts";
import { bodyOf, numberOf } from "../ledger.ts";
import { PATIENCE_MS, RETRY_MS } from "../test-bed.ts";
import type { Crew, Scenario } from "./crew.ts";

const [EXCHANGE, TASKS, REFUSED] = ["work", "tasks", "refused"];
const PUBLISH_GAP_MS = 10;
const WORK_MS = 30;

const isRefused = (number: number): boolean => number % 4 === 0;
const isRetried = (number: number): boolean => number % 7 === 0;

/**
 * AMQP clients on every broker, which connect again when they lose it. Every confirmed message is worked on or ends as a
 * dead letter, and one that comes a second time says so, unless its publisher had to repeat it.
 */
export class Queues implements Scenario {
  readonly #crew: Crew;
  /** By number. */
  readonly #attempts: number[] = [];
  readonly #confirmed = new Set<number>();
  readonly #firstDeliveries: Record<string, number[]> = { [TASKS]: [], [REFUSED]: [] };
  readonly #arrived: Record<string, Set<number>> = { [TASKS]: new Set(), [REFUSED]: new Set() };

  constructor(crew: Crew) {
    this.#crew = crew;
  }

  async start(): Promise<void> {
    const crew = this.#crew;
    const { all } = crew.bed.servers;
    const connection = await connect(all[0].amqpUrl);
    const channel = await connection.createChannel();
    const everywhere = { "x-quorum-initial-group-size": all.length };
    await channel.assertExchange(EXCHANGE, "topic");
    await channel.assertQueue(REFUSED, { arguments: everywhere });
    await channel.assertQueue(TASKS, { arguments: everywhere, deadLetterExchange: "", deadLetterRoutingKey: REFUSED });
    await channel.bindQueue(TASKS, EXCHANGE, "task.*");
    await connection.close();
    crew.bed.watchStreams([TASKS, REFUSED].map(streamNameOf));
    for (const { amqpUrl } of all) {
      const current = this.#stayConnected(amqpUrl);
      crew.repeat(PUBLISH_GAP_MS, () => this.#publish(current));
    }
  }

  async finish(): Promise<void> {
    const crew = this.#crew;
    for (const queue of [TASKS, REFUSED]) {
      const info = () => crew.bed.manager.streams.info(streamNameOf(queue));
      await crew.untilTrue(`the queue ${queue} is empty`, async () => (await info()).state.messages === 0);
    }
    const missing = () =>
      [...this.#confirmed].filter((number) => !this.#arrived[isRefused(number) ? REFUSED : TASKS].has(number));
    await crew.untilTrue("every confirmed AMQP message has arrived", () => missing().length === 0).catch(() => {});
    crew.expect(missing().length === 0, `confirmed AMQP messages were lost, such as ${missing().slice(0, 5).join()}`);
    crew.count("confirmed AMQP messages", this.#confirmed.size);
    crew.count("AMQP dead letters", this.#arrived[REFUSED].size);
  }

  /** Returns the way to the channel, while there is one. */
  #stayConnected(url: string): () => ConfirmChannel | undefined {
    let current: ConfirmChannel | undefined;
    const serve = async (): Promise<void> => {
      const connection = await connect(`${url}?heartbeat=5`, { noDelay: true, timeout: 2000 });
      connection.on("error", () => {});
      try {
        const channel = (await connection.createConfirmChannel()).on("error", () => {});
        const closed = new Promise((resolve) => channel.on("close", resolve));
        await channel.prefetch(20);
        for (const queue of [TASKS, REFUSED]) await channel.consume(queue, (job) => this.#work(channel, queue, job));
        current = channel;
        await closed;
      } finally {
        current = undefined;
        await connection.close();
      }
    };
    void (async () => {
      while (!this.#crew.stopped) await serve().catch(() => delay(RETRY_MS));
    })();
    return () => current;
  }

  async #publish(current: () => ConfirmChannel | undefined): Promise<void> {
    const number = this.#attempts.push(0) - 1;
    for (; !this.#crew.stopped; await delay(RETRY_MS)) {
      const channel = current();
      if (!channel) continue;
      this.#attempts[number]++;
      const answer = new Promise<boolean>((resolve) => {
        channel.publish(EXCHANGE, "task.new", Buffer.from(bodyOf(number)), { persistent: true }, (error) =>
          resolve(!error),
        );
      }).catch(() => false);
      const confirmed = await Promise.race([answer, delay(PATIENCE_MS / 2, "silence", { ref: false })]);
      this.#crew.expect(confirmed !== "silence", `AMQP message ${number} got neither an ack nor a nack`);
      if (confirmed === true) return void this.#confirmed.add(number);
    }
  }

  #work(channel: ConfirmChannel, queue: string, job: ConsumeMessage | null): void {
    const crew = this.#crew;
    const number = job ? numberOf(String(job.content)) : undefined;
    if (!job || number === undefined) return crew.expect(false, `${queue} has gone, or delivered a changed body`);
    const firsts = this.#firstDeliveries[queue];
    if (!job.fields.redelivered) firsts[number] = (firsts[number] ?? 0) + 1;
    crew.expect(
      !(firsts[number] > this.#attempts[number]),
      `${queue} delivered ${number} as new more often than it was published`,
    );
    crew.expect(queue === TASKS || isRefused(number), `${number} became a dead letter without a rejection`);
    const returns = isRetried(number) && !job.fields.redelivered;
    // A requeued message must come again, so it does not count yet.
    if (!returns) this.#arrived[queue].add(number);
    crew.later(WORK_MS, () => {
      try {
        if (returns || (queue === TASKS && isRefused(number))) channel.reject(job, returns);
        else channel.ack(job);
      } catch {
        // The channel has closed, which returns the message.
      }
    });
  }
}
