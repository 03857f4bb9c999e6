import type { ShownMessage } from "../model/dashboard-contract.ts";
import { fetchMessages, redrive } from "./api.ts";

const RETRY_MS = 200;
const MAX_FRUITLESS_TRIES = 25;

export interface Tally {
  sent: number;
  /** Their streams no longer take their subjects, or the viewer may not publish there. */
  skipped: number;
}

/** Sends letters back from one holder, and reports the totals after each request. */
export class SendBack {
  readonly #tally: Tally = { sent: 0, skipped: 0 };
  readonly #account: string;
  readonly #holder: string;
  readonly #report: (tally: Tally) => void;

  constructor(account: string, holder: string, report: (tally: Tally) => void) {
    this.#account = account;
    this.#holder = holder;
    this.#report = report;
  }

  /** The bound leaves out what came after the viewer looked, such as a letter that has died again. */
  async all(upTo: number, wanted: (message: ShownMessage) => boolean): Promise<void> {
    for (let from = 1; from <= upTo;) {
      const { messages } = await fetchMessages({ account: this.#account, stream: this.#holder, from });
      await this.these(messages.filter((message) => message.sequence <= upTo && wanted(message)));
      from = (messages.at(-1)?.sequence ?? upTo) + 1;
    }
  }

  async these(messages: ShownMessage[]): Promise<void> {
    for (const stream of new Set(messages.flatMap(({ letter }) => letter?.origin.stream ?? []))) {
      const own = messages.filter(({ letter }) => letter?.origin.stream === stream);
      await this.#send(
        stream,
        own.map(({ sequence }) => sequence),
      );
    }
  }

  /** A full outbox is waited for while it empties. */
  async #send(stream: string, sequences: number[]): Promise<void> {
    for (let fruitless = 0; ;) {
      const { redriven, skipped, refusal } = await redrive(this.#account, { holder: this.#holder, stream, sequences });
      this.#tally.sent += redriven;
      if (refusal === undefined) this.#tally.skipped += skipped.length;
      this.#report({ ...this.#tally });
      if (refusal === undefined) return;
      fruitless = redriven > 0 ? 0 : fruitless + 1;
      if (fruitless === MAX_FRUITLESS_TRIES) throw new Error(refusal);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
