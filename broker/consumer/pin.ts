import { Slice } from "../model/bytes.ts";
import { nanosToMicros } from "../model/nanos.ts";
import type { Consumer } from "./consumer.ts";
import type { ConsumerContext } from "./context.ts";

/** Which client gets all of a pinned consumer's messages. It keeps the pin by pulling with its id. */
export class Pin {
  /** Empty while nobody is pinned. */
  id = "";
  bytes: Slice = new Slice();
  sinceMicros = 0;
  dueMicros = Infinity;
  readonly #context: ConsumerContext;
  readonly #consumer: Consumer;
  #group = "";

  constructor(context: ConsumerContext, consumer: Consumer) {
    this.#context = context;
    this.#consumer = consumer;
  }

  assign(group: string): void {
    this.id = this.#context.newId();
    this.bytes = Slice.ofText(this.id);
    this.sinceMicros = this.#context.nowMicros;
    this.#group = group;
    this.renew();
    this.#context.outputs.event({ kind: "pinned", consumer: this.#consumer.config.name, group, pinId: this.id });
  }

  renew(): void {
    this.dueMicros = this.#context.nowMicros + nanosToMicros(this.#consumer.config.priorityTimeoutNs);
  }

  release(reason: "admin" | "timeout", group: string = this.#group): void {
    this.id = "";
    this.bytes = new Slice();
    this.sinceMicros = 0;
    this.dueMicros = Infinity;
    this.#context.outputs.event({ kind: "unpinned", consumer: this.#consumer.config.name, group, reason });
  }
}
