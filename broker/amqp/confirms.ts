import type { Tenant } from "./tenant.ts";

/** Numbers a channel's publishes, and knows when every queue has answered for one. */
export class Confirms {
  /** Set for a transaction, whose client hears of no single publish. */
  silent = false;
  readonly #tenant: Pick<Tenant, "soon" | "send">;
  readonly #channel: number;
  /** By number, how many answers are missing. */
  readonly #open = new Map<number, number>();
  #last = 0;
  /** None below this is open. */
  #lowest = 1;
  #unsentAcks: number[] = [];
  #failed = false;
  #drained: ((allStored: boolean) => void) | undefined;

  constructor(tenant: Pick<Tenant, "soon" | "send">, channel: number) {
    this.#tenant = tenant;
    this.#channel = channel;
  }

  /** Returns the number of a publish that goes to that many queues. */
  begin(queues: number): number {
    this.#open.set(++this.#last, Math.max(queues, 1));
    if (queues === 0) this.answered(this.#last, true);
    return this.#last;
  }

  answered(number: number, stored: boolean): void {
    const missing = this.#open.get(number);
    if (missing === undefined) return;
    if (stored && missing > 1) return void this.#open.set(number, missing - 1);
    this.#open.delete(number);
    if (this.silent) {
      this.#failed ||= !stored;
      if (this.#open.size === 0) this.#drained?.(!this.#failed);
    } else if (!stored) {
      this.#tenant.send(this.#channel, { name: "basic.nack", tag: number, multiple: false, requeue: false });
    } else if (this.#unsentAcks.push(number) === 1) this.#tenant.soon(this.flush);
  }

  /** Resolves to whether all publishes since the last call were stored. */
  async drain(): Promise<boolean> {
    const allStored =
      this.#open.size === 0 ? !this.#failed : await new Promise<boolean>((resolve) => (this.#drained = resolve));
    this.#failed = false;
    this.#drained = undefined;
    return allStored;
  }

  /** One ack covers all that is below the lowest open number. */
  readonly flush = (): void => {
    while (this.#lowest <= this.#last && !this.#open.has(this.#lowest)) this.#lowest++;
    const ack = (tag: number, multiple: boolean): void =>
      this.#tenant.send(this.#channel, { name: "basic.ack", tag, multiple });
    let [highest, covered] = [0, 0];
    for (const number of this.#unsentAcks) {
      if (number > this.#lowest) ack(number, false);
      else [highest, covered] = [Math.max(highest, number), covered + 1];
    }
    if (covered > 0) ack(highest, covered > 1);
    this.#unsentAcks = [];
  };

  /** Nothing is sent after this. */
  close(): void {
    this.#open.clear();
    this.#unsentAcks = [];
    this.#drained?.(false);
  }
}
