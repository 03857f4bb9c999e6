import { createInbox, headers, type Msg, type NatsConnection } from "@nats-io/transport-node";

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

const ANSWER_TIMEOUT_MS = 10_000;

/** Plays steps to one server, and reports what came back without what must differ: times and names of servers. */
export class Player {
  readonly #connection: NatsConnection;
  #unanswered: string[] = [];

  constructor(connection: NatsConnection) {
    this.#connection = connection;
  }

  async play(step: Step): Promise<any[]> {
    if (step.kind === "send") {
      if (step.subject.includes(".DELETE.") && !step.subject.includes(".MSG.")) this.#forget(step.subject);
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
        this.#exchange({ subject: `$JS.API.STREAM.INFO.${name}`, body: { subjects_filter: ">" } }, 1),
        this.#exchange({ subject: `$JS.API.CONSUMER.LIST.${name}` }, 1),
      ]);
      return { ...stream.body, consumers: list.body.consumers };
    };
    return Promise.all((body.streams ?? []).map(describe));
  }

  /** A later consumer of the same name must not get the acks of a deleted one. */
  #forget(deletion: string): void {
    const prefix = `$JS.ACK.${deletion.split(".DELETE.")[1]}.`;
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
