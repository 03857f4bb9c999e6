import { createInbox, headers, type Msg, type NatsConnection } from "@nats-io/transport-node";
import { filterContains } from "../../broker/model/subjects.ts";

export interface Send {
  subject: string;
  body?: string | object;
  headers?: Record<string, string>;
}

export type Step =
  /** `answers` is how many may come; a status ends them early. `before` is sent first, and wants no answer. */
  | ({ kind: "send"; answers?: number; before?: Send[] } & Send)
  /** Answers one of the deliveries that have had no final answer. */
  | { kind: "ack"; which: number; body: string };

export const STREAMS = ["A", "B"];
const ANSWER_TIMEOUT_MS = 10_000;

/** Plays steps to one server, and reports what came back without what must differ: times and names of servers. */
export class Player {
  readonly #connection: NatsConnection;
  readonly #subjects = new Map<string, string | undefined>();
  #unanswered: string[] = [];

  constructor(connection: NatsConnection) {
    this.#connection = connection;
  }

  async play(step: Step): Promise<any[]> {
    if (step.kind === "send") {
      const ended = /^\$JS\.API\.(?:STREAM|CONSUMER)\.(?:DELETE|RESET)\.(.*)/.exec(step.subject);
      if (ended) this.#forget(ended[1]);
      for (const earlier of step.before ?? []) this.#publish(earlier);
      return this.#exchange(step, step.answers ?? 1);
    }
    const [subject] = this.#unanswered.splice(step.which % this.#unanswered.length, 1);
    if (!subject) return [];
    if (step.body === "+WPI") this.#unanswered.push(subject);
    return [{ acked: withoutTime(subject) }, ...(await this.#exchange({ subject, body: step.body }, 1))];
  }

  /** Every stream with its consumers. */
  async survey(): Promise<any[]> {
    const [{ body }] = await this.#exchange({ subject: "$JS.API.STREAM.NAMES" }, 1);
    const describe = async (name: string) => {
      const [[stream], [list]] = await Promise.all([
        this.#exchange(
          { subject: `$JS.API.STREAM.INFO.${name}`, body: { subjects_filter: ">", deleted_details: true } },
          1,
        ),
        this.#exchange({ subject: `$JS.API.CONSUMER.LIST.${name}` }, 1),
      ]);
      const stored = await this.#storedSubjects(name, stream.body.state);
      return { ...stream.body, consumers: list.body.consumers.map((info: any) => withPlaces(info, stored)) };
    };
    return Promise.all(STREAMS.filter((name) => body.streams?.includes(name)).map(describe));
  }

  /** By sequence, in order. */
  async #storedSubjects(
    stream: string,
    { messages, first_seq, last_seq, deleted = [] }: any,
  ): Promise<[number, string][]> {
    const stored: [number, string][] = [];
    for (let seq = first_seq; messages > 0 && seq <= last_seq; seq++) {
      if (deleted.includes(seq)) continue;
      const key = `${stream}.${seq}`;
      // nats-server 2.9 does not list a deleted last message.
      if (!this.#subjects.has(key) || seq === last_seq) {
        const [{ body }] = await this.#exchange({ subject: `$JS.API.STREAM.MSG.GET.${stream}`, body: { seq } }, 1);
        this.#subjects.set(key, body.message?.subject);
      }
      const subject = this.#subjects.get(key);
      if (subject) stored.push([seq, subject]);
    }
    return stored;
  }

  /** Deliveries from before a deletion or a reset are never answered. */
  #forget(path: string): void {
    this.#subjects.clear();
    const prefix = `$JS.ACK.${path}.`;
    this.#unanswered = this.#unanswered.filter((subject) => !subject.startsWith(prefix));
  }

  #publish({ subject, body = "", headers: fields }: Send, reply?: string): void {
    const block = fields && Object.keys(fields).length > 0 ? headers() : undefined;
    for (const [name, value] of Object.entries(fields ?? {})) block?.set(name, value);
    this.#connection.publish(subject, typeof body === "string" ? body : JSON.stringify(body), {
      reply,
      headers: block,
    });
  }

  async #exchange(send: Send, most: number): Promise<any[]> {
    const inbox = createInbox();
    const answers: any[] = [];
    await new Promise<void>((resolve) => {
      const finish = () => {
        clearTimeout(timer);
        subscription.unsubscribe();
        resolve();
      };
      const timer = setTimeout(finish, ANSWER_TIMEOUT_MS);
      const subscription = this.#connection.subscribe(inbox, {
        callback: (_error, message) => {
          if (message.reply) this.#unanswered.push(message.reply);
          if (answers.push(observe(message, inbox)) === most || message.headers?.code) finish();
        },
      });
      this.#publish(send, inbox);
    });
    return answers;
  }
}

export function filtersOf(consumerConfig: any): string[] {
  return consumerConfig.filter_subjects ?? [consumerConfig.filter_subject ?? ">"];
}

/**
 * A position may stand anywhere between two of its consumer's messages, and the servers choose differently after
 * removals. So each is also given as a place: the consumer's last stored message at or before it.
 */
function withPlaces(info: any, stored: [number, string][]): object {
  const filters = filtersOf(info.config);
  const own = stored.filter(([, subject]) => filters.some((filter) => filterContains(filter, subject)));
  const placed = (position: any) => ({
    ...position,
    place: own.filter(([sequence]) => sequence <= position.stream_seq).at(-1)?.[0] ?? 0,
  });
  return { ...info, delivered: placed(info.delivered), ack_floor: placed(info.ack_floor) };
}

const VARYING = new Set(["created", "ts", "first_ts", "last_ts", "time", "last_active", "pause_remaining", "cluster"]);

function observe(message: Msg, inbox: string): object {
  const text = message.string();
  const code = message.headers?.code;
  if (code === 503) return { status: "503" };
  const names = message.headers?.keys().filter((name) => name !== "Nats-Time-Stamp") ?? [];
  return {
    status: code ? `${code} ${message.headers?.description}` : undefined,
    subject: message.subject === inbox ? undefined : message.subject,
    reply: message.reply ? withoutTime(message.reply) : undefined,
    headers:
      names.length > 0 ? Object.fromEntries(names.map((name) => [name, message.headers?.values(name)])) : undefined,
    body: text.startsWith("{") ? JSON.parse(text, (key, value) => (VARYING.has(key) ? undefined : value)) : text,
  };
}

function withoutTime(ackSubject: string): string {
  return ackSubject.replace(/\.\d{19}\./, ".TIME.");
}
