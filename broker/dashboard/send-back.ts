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

  /** Up to the holder's last message as of now, so that one that dies again is not sent twice. */
  async all(wanted: (message: ShownMessage) => boolean): Promise<void> {
    for (let from = 1, last = Infinity; from <= last; ) {
      const { messages, lastSequence } = await fetchMessages({ account: this.#account, stream: this.#holder, from });
      const bound = (last = Math.min(last, lastSequence));
      await this.these(messages.filter((message) => message.sequence <= bound && wanted(message)));
      from = (messages.at(-1)?.sequence ?? last) + 1;
    }
  }

  async these(messages: ShownMessage[]): Promise<void> {
    for (const stream of new Set(messages.flatMap(({ letter }) => letter?.origin.stream ?? []))) {
      const own = messages.filter(({ letter }) => letter?.origin.stream === stream);
      await this.#send(stream, own.map(({ sequence }) => sequence));
    }
  }

  /** A full outbox is waited for while it empties. */
  async #send(stream: string, sequences: number[]): Promise<void> {
    for (let fruitless = 0; ; ) {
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
