import type { Slice } from "../model/bytes.ts";
import type { BrokerError } from "../model/errors.ts";
import type { Receipt } from "../model/outputs.ts";
import type { Context } from "./context.ts";

/** Takes what became of a publish. */
export interface Verdicts {
  stored(reply: Slice, sequence: number, duplicate: boolean): void;
  counted(reply: Slice, sequence: number, value: string): void;
  refused(reply: Slice, error: BrokerError): void;
}

/** Answers the publishers that gave a reply subject, unless the stream answers nobody. */
export class Answers implements Verdicts {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  stored(reply: Slice, sequence: number, duplicate: boolean): void {
    if (this.#wanted(reply)) this.#context.outputs.stored(reply, sequence, duplicate);
  }

  counted(reply: Slice, sequence: number, value: string): void {
    this.receipt(reply, { kind: "counter", sequence, value });
  }

  refused(reply: Slice, error: BrokerError): void {
    if (this.#wanted(reply)) this.#context.outputs.refused(reply, error);
  }

  receipt(reply: Slice, receipt: Receipt): void {
    if (this.#wanted(reply)) this.#context.outputs.receipt(reply, receipt);
  }

  confirmed(reply: Slice): void {
    if (this.#wanted(reply)) this.#context.outputs.confirmed(reply);
  }

  #wanted(reply: Slice): boolean {
    return reply.length > 0 && !this.#context.contents.config.noAck;
  }
}
