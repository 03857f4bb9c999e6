import assert from "node:assert/strict";
import type { Client } from "../client.ts";
import { addConsumer, answer, owedBy, pull, readMessages, storedOf, type Stored } from "../reading.ts";
import { bodyOf, repeat, twice, type Stage, type StreamDraft, type Workload } from "../stage.ts";

const ORIGIN = "TASKS";
const TARGET = "DEAD";
const WORKER = "worker";
const ACK_WAIT_MS = 400;
const MAX_DELIVER = 2;
const LIFETIME_MS = 1000;

/** The first three are what the worker answers, every time. Nobody reads the others. */
const FATES = ["+ACK", "+TERM", "-NAK", "brief", "spare"] as const;
type Fate = (typeof FATES)[number];
const isJob = (fate: Fate) => fate !== "brief" && fate !== "spare";

const LIMITS: readonly Record<string, number>[] = [
  { max_msgs_per_subject: 2 },
  { max_msgs: 12 },
  { max_bytes: 12_000 },
  { max_age: LIFETIME_MS * 1e6 },
];

interface Task {
  fate: Fate;
  subject: string;
  sentMs: number;
  /** Where its publish was acknowledged. */
  sequence?: number;
  answered?: boolean;
  /** Its ack was confirmed before it could have run out of time or deliveries. */
  doneInTime?: boolean;
  redriven?: boolean;
}

/** Every message that dies arrives exactly once, with a reason that is true, and no other does. Redrives change none of that. */
export class DeadLetters implements Workload {
  readonly config: StreamDraft;
  readonly others: StreamDraft[];
  readonly #stage: Stage;
  readonly #limit: Record<string, number>;
  readonly #workerSubject: string | undefined;
  /** By body. */
  readonly #tasks = new Map<string, Task>();
  /** The target's sequences whose redrive was confirmed. */
  readonly #sentBack = new Set<number>();

  constructor(stage: Stage) {
    const { chance } = stage.world;
    this.#stage = stage;
    this.#limit = chance.pick(LIMITS);
    this.#workerSubject = chance.pick([undefined, `${TARGET}.worker`]);
    this.config = {
      ...stage.draft(ORIGIN),
      ...this.#limit,
      subjects: [`${ORIGIN}.>`],
      retention: chance.pick(["workqueue", "interest", "limits"]),
      allow_msg_ttl: true,
      metadata: { "millrace.dead_letter.subject": `${TARGET}.stream` },
    };
    // A target that is full or missing makes letters wait through all the faults.
    const hindrance = chance.pick([{}, {}, {}, { max_msgs: 8 }, { subjects: ["elsewhere"] }]);
    this.others = [{ ...stage.draft(TARGET), subjects: [`${TARGET}.*`], discard: "new", ...hindrance }];
  }

  async prepare(client: Client) {
    await addConsumer(client, ORIGIN, WORKER, {
      filter_subject: `${ORIGIN}.job.*`,
      ack_wait: ACK_WAIT_MS * 1e6,
      max_deliver: MAX_DELIVER,
      metadata: { "millrace.dead_letter.subject": this.#workerSubject },
    });
    if (this.config.retention === "interest")
      await addConsumer(client, ORIGIN, "idle", { filter_subject: `${ORIGIN}.unread.*` });
  }

  run() {
    const stage = this.#stage;
    return Promise.all([
      twice(() => repeat(stage, 60, (client) => this.#publish(client))),
      twice(() => repeat(stage, 60, (client) => this.#work(client))),
      repeat(stage, 150, (client) => this.#redrive(client)),
    ]);
  }

  async settle(client: Client) {
    const stage = this.#stage;
    const info = (stream: string) => client.insist(`$JS.API.STREAM.INFO.${stream}`, { subjects_filter: ">" });
    await stage.outwaitRequests();
    stage.checked("letters that waited for their target", (await info(ORIGIN)).dead_letters?.waiting ?? 0);
    const { config } = await info(TARGET);
    await client.insist(`$JS.API.STREAM.UPDATE.${TARGET}`, { ...config, subjects: [`${TARGET}.*`], max_msgs: -1 });
    await stage.until("every letter has arrived", async () => {
      await this.#work(client);
      if ((await info(TARGET)).dead_letters || (await owedBy(client, ORIGIN, WORKER)) > 0) return false;
      const { state, dead_letters: waiting } = await info(ORIGIN);
      const mortal = this.#limit.max_age ? state.messages : Object.keys(state.subjects ?? {}).filter(isBrief).length;
      return !waiting && mortal === 0;
    });
  }

  verify(client: Client, stream: string) {
    return readMessages(client, stream);
  }

  async conclude(client: Client) {
    const letters = await readMessages(client, TARGET);
    // With limits a job stays after its end, so there only the unread ones count as alive.
    const keeps = this.config.retention === "limits";
    const alive = (await readMessages(client, ORIGIN)).filter(({ body }) => !(keeps && isJob(this.#taskOf(body).fate)));
    const places = new Map<string, Stored>();
    for (const letter of letters) {
      this.#judge(letter);
      assert(
        !places.has(letter.body),
        `a letter arrived twice, as ${places.get(letter.body)?.sequence} and ${letter.sequence}`,
      );
      assert(!this.#sentBack.has(letter.sequence), `the redrive of letter ${letter.sequence} was undone`);
      places.set(letter.body, letter);
    }
    for (const message of alive) {
      assert(!places.has(message.body), `message ${message.sequence} is alive, and has a copy or a letter too`);
      assert(!isJob(this.#taskOf(message.body).fate), `job ${message.sequence} has ended and is still queued`);
      assert.deepEqual(Object.keys(message.headers), ["Colour"], `message ${message.sequence} has other headers`);
      places.set(message.body, message);
    }
    for (const [body, { fate, sequence, answered }] of this.#tasks) {
      const owed = sequence !== undefined && !(fate === "+ACK" && answered);
      assert(!owed || places.has(body), `message ${sequence} (${fate}) is gone without a letter`);
    }
  }

  #taskOf(body: string): Task {
    return this.#tasks.get(body) ?? assert.fail("a body was changed");
  }

  #judge({ sequence, subject, headers, body }: Stored): void {
    const task = this.#taskOf(body);
    const dead = (field: string) => headers[`Millrace-Dead-${field}`];
    const reason = dead("Reason");
    const limit = this.#limit;
    const isTrue: Record<string, boolean> = {
      rejected: task.fate === "+TERM" && task.answered === true,
      delivery_limit: isJob(task.fate) && !task.doneInTime && Number(dead("Deliveries")) === MAX_DELIVER,
      expired: !task.doneInTime && (task.fate === "brief" || "max_age" in limit),
      maxlen: "max_msgs_per_subject" in limit ? !isJob(task.fate) : !("max_age" in limit),
    };
    assert(isTrue[reason], `letter ${sequence} gives a false reason: ${reason} for ${JSON.stringify(task)}`);
    const target = (isJob(task.fate) && this.#workerSubject) || `${TARGET}.stream`;
    assert.deepEqual(
      [subject, dead("Stream"), dead("Subject"), headers.Colour],
      [target, ORIGIN, task.subject, "red"],
      `letter ${sequence} is mislabelled`,
    );
    const diedAs = Number(dead("Sequence"));
    const cameBack = diedAs > (task.sequence ?? diedAs);
    assert(cameBack ? task.redriven : diedAs === (task.sequence ?? diedAs), `letter ${sequence} names another message`);
    this.#stage.checked(`${reason} letters`);
    if (cameBack) this.#stage.checked("letters that were redriven and died again");
  }

  async #publish(client: Client): Promise<void> {
    const { world } = this.#stage;
    const fate = world.chance.pick(FATES);
    const body = bodyOf(this.#stage);
    const subject = isJob(fate) ? `${ORIGIN}.job.${body.slice(0, 16)}` : `${ORIGIN}.unread.${fate}`;
    const task: Task = { fate, subject, sentMs: world.nowMs };
    this.#tasks.set(body, task);
    const lifetime: Record<string, string> = fate === "brief" ? { "Nats-TTL": `${LIFETIME_MS}ms` } : {};
    const ack = await client.json(subject, body, { Colour: "red", ...lifetime });
    if (!ack || ack.error) return;
    task.sequence = ack.seq;
    this.#stage.acknowledged++;
  }

  async #work(client: Client): Promise<void> {
    const stage = this.#stage;
    const answering = (await pull(client, ORIGIN, WORKER)).map(async (job) => {
      const task = this.#taskOf(job.body);
      if (stage.world.chance.happens(0.1)) return;
      task.answered = true;
      if (!(await answer(client, job, task.fate)) || task.fate !== "+ACK") return;
      task.doneInTime ||= stage.world.nowMs - task.sentMs + stage.clockSpreadMs < MAX_DELIVER * ACK_WAIT_MS;
    });
    await Promise.all(answering);
  }

  /** Asks twice, as one does who gets no answer. */
  async #redrive(client: Client): Promise<void> {
    const subject = this.#stage.world.chance.pick([`${TARGET}.stream`, this.#workerSubject ?? `${TARGET}.stream`]);
    const found = await client.json(`$JS.API.STREAM.MSG.GET.${TARGET}`, { last_by_subj: subject });
    if (!found?.message) return;
    const { sequence, body } = storedOf(found.message);
    const task = this.#taskOf(body);
    // It would come back without its TTL, and stay.
    if (task.fate === "brief") return;
    task.redriven = true;
    const redrive = () => client.json(`$JS.API.STREAM.REDRIVE.${TARGET}`, { stream: ORIGIN, seqs: [sequence] });
    for (const reply of [await redrive(), await redrive()]) {
      if (!reply?.redriven) continue;
      assert(!this.#sentBack.has(sequence), `letter ${sequence} was redriven twice`);
      this.#sentBack.add(sequence);
    }
  }
}

function isBrief(subject: string): boolean {
  return subject.endsWith(".brief");
}
