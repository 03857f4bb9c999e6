import { filterContains } from "../../broker/model/subjects.ts";
import type { Dice } from "./dice.ts";
import { filtersOf, STREAMS, type Send, type Step } from "./player.ts";

const SUBJECTS = ["x.1", "x.2", "y.1", "y.2", "z"];
const FILTERS = ["x.*", "y.*", "*.1", "x.1", "y.2", "z", ">"];

/** Draws steps that suit the streams as the last survey found them. `modern` adds what came after nats-server 2.9. */
export class Steps {
  readonly #dice: Dice;
  readonly #modern: boolean;
  #serial = 0;

  constructor(dice: Dice, modern: boolean) {
    this.#dice = dice;
    this.#modern = modern;
  }

  next(survey: any[]): Step {
    const dice = this.#dice;
    if (survey.length === 0) return this.#createStream();
    // Under ack policy all, nats-server takes the removal of an unacked message as an ack of all before it, and
    // ignores the ack of a first delivery once a later one was acked. So such deliveries are settled first.
    const acksAll = (info: any) => info.config.ack_policy === "all" && info.num_ack_pending > 0;
    if (survey.some(({ consumers }) => consumers.some(acksAll))) return this.#ack("+ACK", "+TERM", "+WPI");
    const stream = dice.pick(...survey);
    const modern = this.#modern ? 1 : 0;
    const consumed = stream.consumers.length > 0 ? 1 : 0.05;
    // nats-server lets no part of a batch displace an old message from a stream that discards new ones.
    const displaces = stream.config.discard === "new" && stream.config.max_msgs_per_subject > 0;
    const listing = stream.consumers.some((info: any) => info.config.deliver_policy === "last_per_subject");
    return dice.weighted<() => Step>([
      [14 * consumed, () => this.#pull(stream)],
      [22 * consumed, () => this.#ack("+ACK", "+ACK", "+ACK", "", "-NAK", "-NAK", "+TERM", "+WPI")],
      [40, () => this.#publish(stream)],
      [6, () => this.#createConsumer(stream)],
      [1, () => api(`CONSUMER.DELETE.${this.#consumerPath(stream)}`)],
      [2 * consumed, () => this.#updateConsumer(stream)],
      [modern * consumed, () => this.#resetConsumer(stream)],
      [1.5, () => this.#createStream()],
      [listing ? 0 : 2, () => this.#updateStream(stream)],
      [0.3, () => api(`STREAM.DELETE.${stream.config.name}`)],
      [this.#purgesSafely(stream) ? 4 : 0, () => this.#purge(stream)],
      [listing ? 0 : 3, () => this.#deleteMessage(stream)],
      [6, () => api(`${dice.pick("STREAM.MSG", "DIRECT")}.GET.${stream.config.name}`, this.#query(stream))],
      [3 * modern, () => this.#getMany(stream)],
      [displaces ? 0 : 3 * modern, () => this.#atomicBatch(stream)],
      [2, () => this.#list(stream)],
    ])();
  }

  #ifModern<Fields extends object>(probability: number, fields: Fields): Fields | undefined {
    return this.#dice.sometimes(this.#modern ? probability : 0, fields);
  }

  #sequence({ state }: any): number {
    return this.#dice.between(Math.max(1, state.first_seq - 1), state.last_seq + 1);
  }

  #subject({ config }: any, among = SUBJECTS): string {
    return `${config.name.toLowerCase()}.${this.#dice.pick(...among)}`;
  }

  #consumerPath({ config, consumers }: any): string {
    return `${config.name}.${this.#dice.pick(...consumers)?.name ?? "MISSING"}`;
  }

  /** nats-server 2.9 moves even plain consumers past what a purge has left, and miscounts subjects in memory. */
  #purgesSafely({ config, consumers, state }: any): boolean {
    if (this.#modern) return consumers.every(isPlain);
    return consumers.length === 0 && state.messages > 0 && config.storage === "file";
  }

  /** nats-server 2.9 can lose a subject's last message among deleted ones. */
  #findsLast({ state }: any): boolean {
    return this.#modern || !state.num_deleted;
  }

  /** nats-server 2.9 lets a stream that discards new messages pass its byte limit, and trims it to a lowered limit. */
  #limits(updating: boolean): object {
    const dice = this.#dice;
    if (!this.#modern && !updating && dice.fraction() < 0.25) {
      const perSubject = { max_msgs_per_subject: dice.between(1, 5), discard_new_per_subject: dice.pick(true, false) };
      return { discard: "new", max_msgs: dice.between(3, 25), ...dice.sometimes(0.5, perSubject) };
    }
    return {
      ...dice.sometimes(0.3, { max_msgs: dice.between(3, 25) }),
      ...dice.sometimes(0.2, { max_bytes: dice.between(300, 1500) }),
      ...dice.sometimes(0.3, { max_msgs_per_subject: dice.between(1, 5) }),
      ...dice.sometimes(0.15, { max_msg_size: dice.between(20, 80) }),
      ...this.#ifModern(0.3, { discard: dice.pick("new", "old") }),
      ...this.#ifModern(0.1, { discard: "new", discard_new_per_subject: true }),
    };
  }

  #createStream(): Step {
    const dice = this.#dice;
    const name = dice.pick(...STREAMS);
    const prefix = name.toLowerCase();
    return api(`STREAM.CREATE.${name}`, {
      name,
      subjects: [`${prefix}.>`],
      retention: dice.pick("limits", "limits", "interest", "workqueue"),
      storage: dice.pick("file", "memory"),
      allow_direct: !this.#modern || dice.fraction() < 0.9,
      ...this.#limits(false),
      ...dice.pick({ allow_rollup_hdrs: true }, { allow_rollup_hdrs: true }, {}, { deny_purge: true }),
      ...dice.sometimes(0.1, { deny_delete: true }),
      ...dice.sometimes(0.1, { max_consumers: 2 }),
      ...this.#ifModern(0.7, { allow_atomic: true }),
      ...this.#ifModern(0.08, { allow_msg_counter: true }),
      ...this.#ifModern(0.15, { first_seq: 100 }),
      ...this.#ifModern(0.15, { metadata: { owner: "test" } }),
      ...this.#ifModern(0.1, { subject_transform: { src: `${prefix}.y.*`, dest: `${prefix}.x.{{wildcard(1)}}` } }),
      ...dice.sometimes(0.1, dice.pick<object>({ name: "OTHER" }, { duplicate_window: -1 }, { num_replicas: 9 })),
    });
  }

  #updateStream({ config, consumers }: any): Step {
    const dice = this.#dice;
    return api(`STREAM.UPDATE.${config.name}`, {
      ...config,
      ...((this.#modern || config.discard === "old") && this.#limits(true)),
      // nats-server 2.9 applies no new limit per subject to what is stored.
      ...(!this.#modern && { max_msgs_per_subject: config.max_msgs_per_subject }),
      ...dice.sometimes(0.2, { max_msgs: -1, max_bytes: -1 }),
      ...dice.sometimes(0.1, { storage: "memory" }),
      ...dice.sometimes(0.1, { deny_delete: !config.deny_delete }),
      // At a change to interest, nats-server keeps the messages that match no consumer.
      ...this.#ifModern(0.15, { retention: dice.pick("limits", consumers.length === 0 ? "interest" : "limits") }),
    });
  }

  #message(stream: any, plain = false): Send {
    const dice = this.#dice;
    const { config, state } = stream;
    const counts = config.allow_msg_counter && dice.fraction() < 0.9;
    const lastOfSubject = dice.pick(0, state.last_seq, this.#sequence(stream));
    // nats-server applies the limits before a rollup, and so drops more.
    const rollsUp = this.#purgesSafely(stream) && config.max_msgs < 0 && config.max_bytes < 0;
    if (counts && !plain && dice.fraction() < 0.1)
      return { subject: this.#subject(stream), headers: { "Nats-Incr": "x" } };
    return {
      subject: this.#subject(stream),
      body: counts ? "" : `m${++this.#serial}`.padEnd(dice.between(0, 40), "."),
      headers: {
        ...(counts && { "Nats-Incr": dice.pick("+1", "-3", "10") }),
        ...dice.weighted<object>([
          [plain ? 1e9 : 70, {}],
          [8, { "Nats-Msg-Id": `id${dice.between(1, 12)}` }],
          [5, { "Nats-Expected-Last-Sequence": String(state.last_seq + dice.pick(0, 0, 1)) }],
          [this.#findsLast(stream) ? 6 : 0, { "Nats-Expected-Last-Subject-Sequence": String(lastOfSubject) }],
          [2, { "Nats-Expected-Last-Msg-Id": `id${dice.between(1, 3)}` }],
          [2, { "Nats-Expected-Stream": dice.pick("A", "B") }],
          [rollsUp ? 8 : 0, { "Nats-Rollup": dice.pick("sub", "sub", "sub", "all", "bad") }],
          [4, { Colour: "red" }],
        ]),
      },
    };
  }

  #publish(stream: any): Step {
    return { kind: "send", ...this.#message(stream) };
  }

  #atomicBatch(stream: any): Step {
    const id = `batch${++this.#serial}`;
    const length = this.#dice.between(1, 4);
    // Of several faults, the servers may name different ones.
    const special = this.#dice.between(0, length - 1);
    const parts = Array.from({ length }, (_, position): Send => {
      const { headers, ...message } = this.#message(stream, position !== special);
      return { ...message, headers: { ...headers, "Nats-Batch-Id": id, "Nats-Batch-Sequence": String(position + 1) } };
    });
    const last = parts.pop()!;
    const headers = { ...last.headers, "Nats-Batch-Commit": this.#dice.pick("1", "1", "1", "eob") };
    return { kind: "send", ...last, headers, before: parts };
  }

  #purge(stream: any): Step {
    const dice = this.#dice;
    return api(`STREAM.PURGE.${stream.config.name}`, {
      ...dice.sometimes(0.6, { filter: this.#subject(stream, FILTERS) }),
      ...dice.pick({}, { keep: dice.between(1, 4) }, { seq: Math.max(this.#sequence(stream), this.#modern ? 1 : 2) }),
    });
  }

  #deleteMessage(stream: any): Step {
    return api(`STREAM.MSG.DELETE.${stream.config.name}`, { seq: this.#sequence(stream), no_erase: true });
  }

  #query(stream: any): object {
    return this.#dice.pick<object>(
      { seq: this.#sequence(stream) },
      ...(this.#findsLast(stream) ? [{ last_by_subj: this.#subject(stream, this.#modern ? FILTERS : SUBJECTS) }] : []),
      { seq: this.#sequence(stream), next_by_subj: this.#subject(stream, FILTERS) },
    );
  }

  #getMany(stream: any): Step {
    const dice = this.#dice;
    const selection = dice.pick<object>(
      { seq: this.#sequence(stream), batch: dice.between(2, 6) },
      { next_by_subj: this.#subject(stream, FILTERS), batch: dice.between(2, 6) },
      {
        multi_last: [this.#subject(stream, FILTERS)],
        ...dice.sometimes(0.4, { up_to_seq: Math.min(this.#sequence(stream), stream.state.last_seq) }),
      },
    );
    const body = { ...selection, ...dice.sometimes(0.2, { max_bytes: 60 }) };
    return { ...api(`DIRECT.GET.${stream.config.name}`, body), answers: Infinity };
  }

  #list({ config: { name } }: any): Step {
    const dice = this.#dice;
    return dice.pick(
      api("STREAM.NAMES", { offset: dice.between(0, 3), ...dice.sometimes(0.5, { subject: "a.x.*" }) }),
      api(`CONSUMER.NAMES.${name}`, { offset: dice.between(0, 3) }),
      api(`STREAM.INFO.${name}`, { deleted_details: true, subjects_filter: "*.x.*" }),
      api("STREAM.INFO.MISSING"),
      api(`CONSUMER.INFO.${name}.MISSING`),
    );
  }

  #createConsumer(stream: any): Step {
    const dice = this.#dice;
    const name = `C${++this.#serial}`;
    const plain = stream.config.retention === "workqueue" && (!this.#modern || dice.fraction() < 0.85);
    const { retention, max_msgs, max_bytes, max_msgs_per_subject } = stream.config;
    const removes = retention !== "limits" || Math.max(max_msgs, max_bytes, max_msgs_per_subject) > 0;
    // Without acks, nats-server 2.9 leaves messages behind in an interest stream.
    const unacked = this.#modern || retention !== "interest" ? "none" : "explicit";
    const filters = dice.weighted<object>([
      [4, {}],
      // nats-server 2.9 lets a work queue's filters overlap, unless one contains the other.
      [5, { filter_subject: this.#subject(stream, this.#modern || retention !== "workqueue" ? FILTERS : SUBJECTS) }],
      [this.#modern ? 2 : 0, { filter_subjects: [this.#subject(stream, FILTERS), this.#subject(stream)] }],
    ]);
    const start = dice.weighted<object>([
      [5, {}],
      [1, { deliver_policy: "new" }],
      [1, { deliver_policy: "last" }],
      // nats-server counts its pending messages by subject whenever one is removed, and 2.9 does so always.
      [this.#modern && !removes ? 3 : 0, { deliver_policy: "last_per_subject" }],
      [1, { deliver_policy: "by_start_sequence", opt_start_seq: this.#sequence(stream) }],
    ]);
    if (stream.consumers.length >= 3) return api(`CONSUMER.DELETE.${this.#consumerPath(stream)}`);
    return api(`CONSUMER.DURABLE.CREATE.${stream.config.name}.${name}`, {
      stream_name: stream.config.name,
      config: {
        durable_name: name,
        ack_policy: plain ? "explicit" : dice.pick("explicit", "explicit", "explicit", "all", unacked),
        ack_wait: 3600e9,
        ...filters,
        ...(plain ? {} : start),
        ...this.#ifModern(0.2, { max_deliver: dice.between(1, 3) }),
        ...dice.sometimes(0.15, { headers_only: true }),
        ...dice.sometimes(0.1, { max_batch: 3 }),
        ...dice.sometimes(0.05, dice.pick<object>({ opt_start_seq: 3 }, { rate_limit_bps: 1 }, { flow_control: true })),
      },
    });
  }

  #updateConsumer(stream: any): Step {
    const dice = this.#dice;
    const consumer = dice.pick(...stream.consumers);
    const config = consumer?.config ?? { durable_name: "NEW", ack_wait: 3600e9 };
    const filter = this.#subject(stream, FILTERS);
    // Where a wider filter resumes differs, and nats-server loses track of unacked messages that a filter drops.
    const narrows = filtersOf(config).some((present) => filterContains(present, filter));
    const refilters = this.#modern && narrows && consumer && isPlain(consumer) && !consumer.num_redelivered;
    const change = dice.weighted<object>([
      [2, { description: "changed" }],
      [1, { ack_policy: "all" }],
      [1, { max_waiting: 7 }],
      [refilters ? 9 : 0, { filter_subject: filter, filter_subjects: undefined }],
    ]);
    return api(`CONSUMER.DURABLE.CREATE.${stream.config.name}.${config.durable_name}`, {
      stream_name: stream.config.name,
      config: { ...config, ...change },
      ...this.#ifModern(0.4, { action: dice.pick("create", "update") }),
    });
  }

  #resetConsumer(stream: any): Step {
    if (stream.consumers.length === 0) return this.#publish(stream);
    return api(`CONSUMER.RESET.${this.#consumerPath(stream)}`, { seq: this.#dice.pick(0, this.#sequence(stream)) });
  }

  #pull(stream: any): Step {
    if (stream.consumers.length === 0) return this.#publish(stream);
    const batch = this.#dice.between(1, 4);
    return { ...api(`CONSUMER.MSG.NEXT.${this.#consumerPath(stream)}`, { batch, no_wait: true }), answers: batch };
  }

  #ack(...bodies: string[]): Step {
    const body = this.#dice.pick(...bodies);
    return { kind: "ack", which: this.#dice.between(0, 99), body };
  }
}

/** nats-server miscounts, or skips, the messages of any other consumer after a purge, a rollup or a new filter. */
function isPlain({ config, num_ack_pending }: any): boolean {
  return num_ack_pending === 0 && !config.filter_subjects && config.deliver_policy !== "last_per_subject";
}

function api(subject: string, body?: object): Step & { kind: "send" } {
  return { kind: "send", subject: `$JS.API.${subject}`, body };
}
