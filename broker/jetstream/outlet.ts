import { Slice } from "../model/bytes.ts";
import { writeJson } from "../model/json.ts";
import { textMessage, type Message } from "../model/message.ts";
import type { SubjectSpace } from "../routing/subject-space.ts";
import { writeNow } from "./info-json.ts";
import type { JetStreamOptions } from "./options.ts";

export interface Advisory {
  /** After `$JS.EVENT.`. */
  subject: string;
  /** After `io.nats.jetstream.`. */
  type: string;
  fields: object;
}

export interface Status {
  /** The code and its text, on which clients also match. */
  line: string;
  headers?: Record<string, string | number>;
  reply?: string;
}

/** Sends what is rare enough to be built from strings. Answers reach only clients, so that none can start a loop. */
export class Outlet {
  readonly #space: SubjectSpace;
  readonly #options: JetStreamOptions;

  constructor(space: SubjectSpace, options: JetStreamOptions) {
    this.#space = space;
    this.#options = options;
  }

  answer(target: Slice, json: string): void {
    this.#deliver(target, textMessage(target, json));
  }

  status(target: Slice, { line, headers = {}, reply }: Status): void {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
    const block = [`NATS/1.0 ${line}`, ...lines].map((each) => each.replace(/[\r\n]/g, " ")).join("\r\n");
    const message = textMessage(target, `${block}\r\n\r\n`, reply);
    message.headerLength = message.payload.length;
    this.#deliver(target, message);
  }

  advise({ subject, type, fields }: Advisory): void {
    const json = writeJson({
      type: `io.nats.jetstream.${type}`,
      id: this.#options.random.id(),
      timestamp: writeNow(this.#options),
      ...fields,
      domain: this.#options.domain || undefined,
    });
    this.#space.publish(textMessage(Slice.ofText(`$JS.EVENT.${subject}`), json));
  }

  #deliver(target: Slice, message: Message): void {
    if (target.length > 0) this.#space.deliver(target, message);
  }
}
