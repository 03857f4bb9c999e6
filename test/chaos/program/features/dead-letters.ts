import { AckPolicy, RetentionPolicy, type JsMsg } from "@nats-io/jetstream";
import { nanos, type NatsConnection } from "@nats-io/transport-node";
import { numberOf } from "../ledger.ts";
import { readStream } from "../reading.ts";
import { REQUEST_TIMEOUT_MS } from "../test-bed.ts";
import { REMEMBERS_IDS, WORKER, type Crew, type Scenario } from "./crew.ts";

const ORIGIN = "TASKS";
const TARGET = "DEAD";
const ACK_WAIT_MS = 2000;
const MAX_DELIVER = 2;

/** What is meant to become of each message, by its number. */
const FATES = ["acked", "rejected", "delivery_limit", "expired", "maxlen"] as const;
const fateOf = (number: number) => FATES[number % FATES.length];
const isJob = (number: number): boolean => fateOf(number) !== "expired" && fateOf(number) !== "maxlen";

/** Every message that dies arrives once and for a true reason, however often it is redriven. No other does. */
export class DeadLetters implements Scenario {
  readonly #crew: Crew;
  /** By number. */
  readonly #sentMs: number[] = [];
  readonly #ackSent = new Set<number>();
  /** Their acks were confirmed before their deliveries could have run out. */
  readonly #doneInTime = new Set<number>();

  constructor(crew: Crew) {
    this.#crew = crew;
  }

  async start(): Promise<void> {
    const crew = this.#crew;
    const { bed } = crew;
    await bed.addStream({ name: TARGET });
    await bed.addStream({
      ...REMEMBERS_IDS,
      name: ORIGIN,
      subjects: [`${ORIGIN}.>`],
      retention: RetentionPolicy.Workqueue,
      max_msgs_per_subject: 1,
      allow_msg_ttl: true,
      metadata: { "millrace.dead_letter.subject": TARGET },
    });
    await bed.addConsumer(ORIGIN, {
      durable_name: WORKER,
      filter_subject: `${ORIGIN}.job.*`,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(ACK_WAIT_MS),
      max_deliver: MAX_DELIVER,
    });
    crew.publish((number) => {
      this.#sentMs[number] = Date.now();
      if (isJob(number)) return { subject: `${ORIGIN}.job.${number}` };
      if (fateOf(number) === "maxlen") return { subject: `${ORIGIN}.latest` };
      return { subject: `${ORIGIN}.brief.${number}`, fields: { "Nats-TTL": "1s" } };
    });
    crew.work(ORIGIN, () => (job) => this.#answer(job));
    crew.repeat(200, (connection) => this.#redrive(connection));
  }

  async finish(): Promise<void> {
    const crew = this.#crew;
    const { bed } = crew;
    const { streams } = bed.manager;
    await crew.untilTrue("the redriven are back", async () => !("dead_letters" in (await streams.info(TARGET))));
    await crew.untilWorkerIsDone(ORIGIN);
    await crew.untilTrue("every letter has arrived", async () => {
      const info = await streams.info(ORIGIN);
      return info.state.messages <= 1 && !("dead_letters" in info);
    });
    const latest = await bed.until("the origin answers", () => streams.getMessage(ORIGIN, { last_by_subj: ">" }));
    const found = new Set(latest ? [numberOf(latest.string())] : []);
    await readStream(bed, TARGET, (letter) => {
      const number = numberOf(letter.string());
      crew.expect(!found.has(number), `task ${number} is in two places, one of them letter ${letter.seq}`);
      found.add(number);
      if (number === undefined) crew.expect(false, `letter ${letter.seq} was changed`);
      else this.#judge(number, letter.headers?.get("Millrace-Dead-Reason") ?? "");
    });
    for (const number of this.#sentMs.keys())
      crew.expect(found.has(number) || this.#ackSent.has(number), `task ${number} is gone without a letter`);
  }

  #judge(number: number, reason: string): void {
    // A fault may swallow every delivery of a job, or every answer.
    const unanswered = reason === "delivery_limit" && isJob(number) && !this.#doneInTime.has(number);
    this.#crew.expect(reason === fateOf(number) || unanswered, `task ${number} (${fateOf(number)}) died as ${reason}`);
    this.#crew.count(`${reason} letters`);
  }

  #answer(job: JsMsg): void {
    const number = Number.parseInt(job.string());
    if (fateOf(number) === "rejected") return job.term();
    if (fateOf(number) === "delivery_limit") return job.nak();
    this.#ackSent.add(number);
    job.ackAck().then(
      () => Date.now() - this.#sentMs[number] < MAX_DELIVER * ACK_WAIT_MS && this.#doneInTime.add(number),
      () => {},
    );
  }

  /** Jobs only, since those die again by themselves. */
  async #redrive(connection: NatsConnection): Promise<void> {
    const letter = await this.#crew.bed.manager.streams.getMessage(TARGET, { last_by_subj: TARGET }).catch(() => null);
    if (!letter || !isJob(Number.parseInt(letter.string()))) return;
    const request = JSON.stringify({ stream: ORIGIN, seqs: [letter.seq] });
    const reply = await connection
      .request(`$JS.API.STREAM.REDRIVE.${TARGET}`, request, { timeout: REQUEST_TIMEOUT_MS })
      .catch(() => undefined);
    this.#crew.count("redrives", reply?.json<{ redriven?: number }>().redriven ?? 0);
  }
}
