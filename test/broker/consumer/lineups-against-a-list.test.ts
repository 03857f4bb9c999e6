import { expect, test, vi } from "vitest";
import { AckKind } from "../../../broker/model/requests.ts";
import { filterContains } from "../../../broker/model/subjects.ts";
import { Dice } from "../../differential/dice.ts";
import { Rig } from "../stream/rig.ts";

// So small that every run overflows.
vi.mock("../../../broker/consumer/key-bounds.ts", () => ({
  MAX_LISTED_PER_KEY: 2,
  MAX_LISTED: 5,
  MAX_KEY_BYTES: Infinity,
}));

const STEP_MS = 100;
const BACKOFF_MS = [250, 550];
const MAX_DELIVER = 4;
const FILTERS = [">", "a.*", "*.1"];

interface Item {
  readonly sequence: number;
  readonly subject: string;
  readonly dueMicros: number;
  state: "owed" | "unacked" | "exhausted" | "done";
  deliveries: number;
  /** Set by a nak. */
  backMicros: number;
}

/** One consumer as a plain list of the stream's messages, which is slow and obviously right. */
class Reference {
  items: Item[] = [];
  filter = ">";
  highestSent = 0;
  readonly #ordered: boolean;

  constructor(ordered: boolean) {
    this.#ordered = ordered;
  }

  in(...states: Item["state"][]): Item[] {
    return this.items.filter(({ state }) => states.includes(state));
  }

  /** All that may be sent now. */
  sendable(nowMicros: number): number[] {
    const busy = new Set<string>();
    const open = this.in("owed", "unacked").filter(({ subject, state, dueMicros, backMicros }) => {
      const key = subject.split(".")[1];
      const blocked = this.#ordered && busy.has(key);
      busy.add(key);
      return state === "unacked" ? backMicros <= nowMicros : !blocked && dueMicros <= nowMicros;
    });
    return open.map(({ sequence }) => sequence);
  }

  /** Decides anew for the messages after that sequence, and drops what the filter no longer matches. */
  follow(filter: string, after: number): void {
    this.filter = filter;
    for (const item of this.in("owed", "done")) {
      if (!filterContains(filter, item.subject)) item.state = "done";
      else if (item.sequence > after) item.state = "owed";
    }
  }
}

const RUNS = Array.from({ length: 24 * Number(process.env.FUZZ_TIMES ?? 1) }, (_, seed) => seed);

test.each(RUNS)("seed %i sends all that is due and has its turn, and nothing else", (seed) => {
  const dice = new Dice(seed);
  const ordered = seed % 4 !== 0;
  const retention = dice.pick("limits", "interest", "workqueue");
  const limit = dice.pick(-1, -1, 40);
  const keyCount = dice.pick(2, 4, 9);
  const rig = new Rig({ retention, maxMessages: limit });
  const list = new Reference(ordered);
  const metadata = {
    "millrace.nak_backoff": BACKOFF_MS.map((step) => `${step}ms`).join(),
    ...(ordered && { "millrace.order_by": "token:2" }),
  };
  const configure = (filter: string) =>
    rig.addConsumer({ filters: [filter], metadata, maxDeliver: MAX_DELIVER, ackWaitNs: 1e15 });
  const keep = (stays: (item: Item) => boolean) => (list.items = list.items.filter(stays));
  const release = () => retention !== "limits" && keep(({ state, deliveries }) => state !== "done" || kept(deliveries));
  // A work queue keeps what nobody has asked for.
  const kept = (deliveries: number) => retention === "workqueue" && deliveries === 0;

  function publish() {
    const subject = `${dice.pick("a", "b")}.${Math.min(dice.between(1, keyCount), dice.between(1, keyCount))}`;
    // Between two steps of the clock, so that a microsecond decides nothing.
    const delayMs = dice.fraction() < (ordered ? 0.1 : 0.5) ? dice.between(0, 20) * STEP_MS + 50 : 0;
    const sequence = rig.publish(subject, "", delayMs > 0 ? { "Millrace-Delay": `${delayMs}ms` } : {}) as number;
    const state = filterContains(list.filter, subject) ? "owed" : "done";
    const dueMicros = rig.nowMicros + delayMs * 1000;
    list.items.push({ sequence, subject, dueMicros, state, deliveries: 0, backMicros: Infinity });
    release();
    if (limit > 0) list.items = list.items.slice(-limit);
  }

  function pull(batch: number) {
    const sendable = list.sendable(rig.nowMicros);
    const sent = rig.pull(batch);
    expect(sent).toHaveLength(Math.min(batch, sendable.length));
    for (const { sequence, deliveries, pending } of sent) {
      expect(sendable).toContain(sequence);
      const item = list.items.find((each) => each.sequence === sequence)!;
      Object.assign(item, { state: "unacked", deliveries: item.deliveries + 1, backMicros: Infinity });
      list.highestSent = Math.max(list.highestSent, sequence);
      expect([deliveries, pending]).toEqual([item.deliveries, list.in("owed").length]);
    }
  }

  function answer(item: Item | undefined, kind: AckKind) {
    if (!item) return;
    rig.answer(item.sequence, kind);
    if (kind !== AckKind.nak) item.state = "done";
    else if (item.deliveries === MAX_DELIVER) item.state = "exhausted";
    else item.backMicros = rig.nowMicros + BACKOFF_MS[Math.min(item.deliveries, BACKOFF_MS.length) - 1] * 1000;
    release();
  }

  function remove() {
    const { sequence } = dice.pick(...list.items) ?? {};
    if (sequence === undefined) return;
    rig.call("deleteMessage", { sequence });
    keep((item) => item.sequence !== sequence);
  }

  function purge() {
    const filter = dice.pick("b.*", "*.2");
    rig.call("purge", { filter });
    keep(({ subject }) => !filterContains(filter, subject));
  }

  function refilter() {
    const filter = dice.pick(...FILTERS);
    if (filter === list.filter) return;
    list.follow(filter, configure(filter).delivered.streamSequence);
    release();
  }

  function check() {
    const { pending, ackPending, ackFloor } = rig.consumer();
    expect([pending, ackPending]).toEqual([list.in("owed").length, list.in("unacked").length]);
    expect(ackFloor.streamSequence).toBeLessThan(list.in("owed", "unacked")[0]?.sequence ?? Infinity);
    expect(rig.stored).toEqual(list.items.map(({ sequence }) => sequence));
  }

  const inFlight = () => dice.pick(...list.in("unacked"));
  const common = [
    () => Array.from({ length: dice.between(1, 4) }, publish),
    () => pull(dice.pick(1, 2, 100)),
    () => pull(dice.pick(1, 2, 100)),
    () => answer(inFlight(), AckKind.ack),
    () => answer(inFlight(), AckKind.ack),
    () => answer(inFlight(), dice.pick(AckKind.nak, AckKind.nak, AckKind.term)),
    () => rig.pass(STEP_MS),
  ];
  const rare = [remove, remove, remove, purge, refilter, () => rig.changeLeader(), () => (rig.cold = !rig.cold)];
  configure(">");
  for (let step = 0; step < 300; step++) {
    dice.pick(...(dice.fraction() < 0.1 ? rare : common))();
    check();
  }
  for (let round = 0; round < 500 && list.in("owed", "unacked").length > 0; round++) {
    rig.pass(10 * STEP_MS);
    pull(1000);
    for (const item of list.in("unacked")) answer(item, AckKind.ack);
    check();
  }
  expect(list.in("owed", "unacked")).toEqual([]);
  expect(rig.consumer().ackFloor.streamSequence).toBeGreaterThanOrEqual(list.highestSent);
});
