import assert from "node:assert/strict";
import type { Client } from "../client.ts";
import { faultOfFirings, type Plan } from "../firings.ts";
import { readMessages, storedOf, type Stored } from "../reading.ts";
import { bodyOf, repeat, twice, type Stage, type StreamDraft, type Workload } from "../stage.ts";
import { START_MS } from "../world.ts";

const STREAM = "PLANS";
const FIRED = `${STREAM}.fired`;
const DISTANT_MS = 3_600_000;
const MAX_REPEATING = 4;

interface Schedule extends Plan {
  subject: string;
  body: string;
  kind: "once" | "repeating" | "distant";
  acknowledged?: boolean;
  /** A cancellation or a replacement was sent. */
  mayHaveEnded?: boolean;
}

const isInForce = ({ acknowledged, mayHaveEnded }: Schedule) => acknowledged && !mayHaveEnded;
const targetOf = ({ subject }: Schedule): string => subject.replace(`${STREAM}.plan`, FIRED);

/** A schedule fires once for each of its times, never early, and never after it was cancelled or replaced. */
export class Schedules implements Workload {
  readonly config: StreamDraft;
  readonly #stage: Stage;
  readonly #schedules: Schedule[] = [];
  /** What readers were shown during the faults. */
  readonly #shown: Stored[] = [];

  constructor(stage: Stage) {
    this.#stage = stage;
    this.config = { ...stage.draft(STREAM), subjects: [`${STREAM}.>`], allow_msg_schedules: true };
  }

  run() {
    const stage = this.#stage;
    const look = async (client: Client) => {
      const found = await client.json(`$JS.API.STREAM.MSG.GET.${STREAM}`, { last_by_subj: `${FIRED}.*` });
      if (found?.message) this.#shown.push(storedOf(found.message));
    };
    return Promise.all([
      twice(() => repeat(stage, 80, (client) => this.#set(client))),
      repeat(stage, 200, (client) => this.#end(client)),
      repeat(stage, 100, look),
    ]);
  }

  async settle(client: Client) {
    const stage = this.#stage;
    await stage.outwaitRequests();
    const { state } = await client.insist(`$JS.API.STREAM.INFO.${STREAM}`);
    const repeating = this.#schedules.filter(({ kind }) => kind === "repeating");
    for (const schedule of repeating.filter(isInForce)) {
      await stage.until(`${schedule.subject} never fires again`, async () => {
        const request = { last_by_subj: targetOf(schedule) };
        return (await client.json(`$JS.API.STREAM.MSG.GET.${STREAM}`, request))?.message?.seq > state.last_seq;
      });
    }
    for (const schedule of repeating)
      await stage.until("a cancellation is taken", () => this.#cancel(client, schedule));
    const distant = new Set(this.#schedules.filter(({ kind }) => kind === "distant").map(({ subject }) => subject));
    await stage.until("a schedule never fires", async () => {
      const waiting = await client.insist(`$JS.API.STREAM.INFO.${STREAM}`, { subjects_filter: `${STREAM}.plan.*` });
      return Object.keys(waiting.state.subjects ?? {}).every((subject) => distant.has(subject));
    });
  }

  async verify(client: Client) {
    const stored = await readMessages(client, STREAM);
    const waiting = stored.filter(({ headers }) => "Nats-Schedule" in headers);
    const { schedules } = await client.insist(`$JS.API.STREAM.INFO.${STREAM}`);
    assert.equal(schedules?.count ?? 0, waiting.length, "the timetable has lost track of a schedule");
    return stored;
  }

  async conclude(client: Client) {
    const stage = this.#stage;
    const stored = await readMessages(client, STREAM);
    for (const shown of this.#shown) {
      const firing = stored.find(({ sequence }) => sequence === shown.sequence);
      assert.deepEqual(firing, shown, `firing ${shown.sequence} was read, and then lost or changed`);
    }
    const fired = stored.filter(({ subject }) => subject.startsWith(FIRED));
    let judged = 0;
    for (const schedule of this.#schedules) {
      const { subject, body, kind, endedAt } = schedule;
      const firings = fired
        .filter((each) => each.body === body && each.subject === targetOf(schedule))
        .map(({ sequence, time, headers }) => ({
          sequence,
          timeMs: Date.parse(time),
          next: headers["Nats-Schedule-Next"],
        }));
      const fault = faultOfFirings(schedule, firings);
      assert(!fault, `${subject} ${fault}`);
      if (isInForce(schedule))
        assert(
          kind === "distant" ? stored.some((each) => each.body === body) : firings.length > 0,
          `${subject} was lost`,
        );
      judged += firings.length;
      stage.checked(kind === "repeating" ? "repeated firings" : "single firings", firings.length);
      if (kind === "once" && endedAt && firings.length === 0) stage.checked("schedules that were ended in time");
    }
    assert.equal(judged, fired.length, "a firing was changed");
  }

  /** Returns the sequence, if it was acknowledged. */
  async #set(client: Client, replaced?: Schedule): Promise<number | undefined> {
    const { chance, nowMs } = this.#stage.world;
    const repeats = this.#schedules.filter(({ kind }) => kind === "repeating").length < MAX_REPEATING;
    const kind = repeats && chance.happens(0.3) ? "repeating" : chance.happens(0.1) ? "distant" : "once";
    const waitMs = kind === "distant" ? DISTANT_MS : chance.below(chance.pick([300, 2000]));
    const atMs = kind === "repeating" ? undefined : START_MS + Math.floor(nowMs) + waitMs;
    const subject = replaced?.subject ?? `${STREAM}.plan.${this.#schedules.length}`;
    const schedule: Schedule = { subject, body: bodyOf(this.#stage), kind, atMs };
    this.#schedules.push(schedule);
    const ack = await client.json(subject, schedule.body, {
      "Nats-Schedule": atMs ? `@at ${new Date(atMs).toISOString()}` : chance.pick(["@every 1s", "* * * * * *"]),
      "Nats-Schedule-Target": targetOf(schedule),
    });
    if (!ack || ack.error) return undefined;
    schedule.acknowledged = true;
    this.#stage.acknowledged++;
    return ack.seq;
  }

  async #end(client: Client): Promise<void> {
    const { chance } = this.#stage.world;
    const recent = this.#schedules.filter(isInForce).slice(-5);
    if (recent.length === 0) return;
    const schedule = chance.pick(recent);
    schedule.mayHaveEnded = true;
    if (chance.happens(0.5)) await this.#cancel(client, schedule);
    else schedule.endedAt = await this.#set(client, schedule);
  }

  /** It ends whichever schedule has that subject by then. */
  async #cancel(client: Client, schedule: Schedule): Promise<boolean> {
    const { subject } = schedule;
    for (const each of this.#schedules) if (each.subject === subject) each.mayHaveEnded = true;
    const ack = await client.json(`${STREAM}.cancel`, "", { "Nats-Scheduler": subject, "Nats-Schedule-Next": "purge" });
    if (!ack || ack.error) return false;
    schedule.endedAt ??= ack.seq;
    return true;
  }
}
