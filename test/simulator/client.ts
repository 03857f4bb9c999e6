import { Slice } from "../../broker/model/bytes.ts";
import { Message } from "../../broker/model/message.ts";
import { Gate } from "../../broker/routing/gate.ts";
import type { Machine, Process } from "./machine.ts";
import type { World } from "./world.ts";

const TIMEOUT_MS = 700;

export interface Received {
  reply: string;
  headers: string;
  body: string;
  atMs: number;
}

/** An application inside whichever broker it is connected to. It stays there until that broker goes or disappoints it. */
export class Client {
  /** Counts its connections. Order is promised only within one. */
  connection = 0;
  readonly #world: World;
  readonly #machines: readonly Machine[];
  readonly #owner = { waitFor() {} };
  readonly #listeners = new Map<string, (received: Received) => void>();
  #process: Process | undefined;
  #inbox = "";
  #serial = 0;

  constructor(world: World, machines: readonly Machine[]) {
    this.#world = world;
    this.#machines = machines;
  }

  /** Undefined if no answer comes in time. */
  async request(subject: string, body = "", headers: Record<string, string> = {}): Promise<Received | undefined> {
    return (await this.gather(subject, body, headers, 1))[0];
  }

  /** The JSON of an answer that is no status. */
  async json(subject: string, body: object | string = "", headers: Record<string, string> = {}): Promise<any> {
    const answer = await this.request(subject, typeof body === "string" ? body : JSON.stringify(body), headers);
    return answer?.body ? JSON.parse(answer.body) : undefined;
  }

  /** Asks until the answer is no error, or one of those codes. */
  async insist(subject: string, body: object | string = "", ...codes: number[]): Promise<any> {
    for (const deadline = this.#world.nowMs + 60_000; ; await this.#world.sleep(50)) {
      const answer = await this.json(subject, body);
      if (answer && (!answer.error || codes.includes(answer.error.err_code))) return answer;
      if (this.#world.nowMs > deadline) throw new Error(`no recovery: ${subject} gets ${JSON.stringify(answer)}`);
    }
  }

  /** Up to `count` answers, ending early at a status. */
  gather(subject: string, body: string, headers: Record<string, string>, count: number): Promise<Received[]> {
    const process = this.#connect();
    const reply = `${this.#inbox}.${++this.#serial}`;
    const answers: Received[] = [];
    return new Promise((resolve) => {
      let stop = () => {};
      const finish = () => {
        cancel();
        queueMicrotask(() => process?.life.run(stop));
        this.#listeners.delete(reply);
        resolve(answers);
      };
      const cancel = this.#world.after(process ? TIMEOUT_MS : 100, () => {
        if (this.#process === process && this.#world.chance.happens(0.3)) this.#process = undefined;
        finish();
      });
      if (!process) return;
      this.#listeners.set(reply, (received) => {
        if (answers.push(received) === count || /^NATS\/1\.0 \d/.test(received.headers)) finish();
      });
      stop = this.#subscribe(process, reply);
      process.life.after(0.1, () =>
        process.space.publishFrom(this.#owner, messageOf(subject, reply, body, headers), true),
      );
    });
  }

  #connect(): Process | undefined {
    if (this.#process?.life.alive && this.#machines.some(({ process }) => process === this.#process))
      return this.#process;
    this.connection++;
    this.#inbox = `_INBOX.${this.#world.chance.id()}`;
    return (this.#process = this.#world.chance.pick(this.#machines).process);
  }

  /** One subscription per request, since a delivery bears its message's subject and not the inbox's. */
  #subscribe({ space }: Process, reply: string): () => void {
    const subscriber = {
      owner: this.#owner,
      gate: new Gate(),
      receive: ({ reply: replyTo, payload, headerLength }: Message) => {
        const text = payload.byteString();
        this.#listeners.get(reply)?.({
          reply: replyTo.text(),
          headers: text.slice(0, headerLength),
          body: text.slice(headerLength),
          atMs: this.#world.nowMs,
        });
      },
    };
    space.subscribe(reply, "", subscriber);
    return () => space.unsubscribe(reply, "", subscriber);
  }
}

function messageOf(subject: string, reply: string, body: string, headers: Record<string, string>): Message {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const block = lines.length > 0 ? `NATS/1.0\r\n${lines.join("")}\r\n` : "";
  return Object.assign(new Message(), {
    subject: Slice.ofText(subject),
    reply: Slice.ofText(reply),
    payload: Slice.ofText(block + body),
    headerLength: block.length,
  });
}
