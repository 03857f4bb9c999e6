import { Commands, type Outcome } from "./commands.ts";
import { Content } from "./content.ts";
import { AmqpError, asAmqpError } from "./errors.ts";
import { FrameType } from "./frames.ts";
import { idsOf, readMethod, type Method, type MethodName } from "./methods.ts";
import type { ChannelView, Tenant } from "./tenant.ts";

/** What a waiting frame takes beyond its payload. */
const FRAME_BYTES = 256;

export interface ChannelOwner extends Tenant {
  /** For an error that ends the connection, and for a bug. */
  fail(error: unknown, during: MethodName | undefined): void;
  /** The channel's number is free again. */
  channelClosed(channel: number): void;
  /** `heldBytes` may have fallen. */
  inputTaken(): void;
}

export function knownMethod(payload: Buffer): Method {
  const method = readMethod(payload);
  if (!method)
    throw new AmqpError("NOT_IMPLEMENTED", `class ${payload.readUInt16BE(0)} has no method ${payload.readUInt16BE(2)}`);
  return method;
}

/** Takes one channel's frames in order. While a method waits for the cluster, the frames behind it wait too. */
export class Channel implements ChannelView {
  backlogBytes = 0;
  framesRead = 0;
  readonly #owner: ChannelOwner;
  readonly number: number;
  readonly #commands: Commands;
  #backlog: { type: number; payload: Buffer }[] = [];
  #framesTaken = 0;
  #content: Content | undefined;
  #current: MethodName | undefined;
  #running: Promise<void> | undefined;
  /** While `closing`, only the client's own close or its answer counts. */
  #phase: "open" | "closing" | "closed" = "open";
  #released: Promise<void> | undefined;

  constructor(owner: ChannelOwner, number: number) {
    this.#owner = owner;
    this.number = number;
    this.#commands = new Commands(owner, this);
  }

  get heldBytes(): number {
    return this.backlogBytes + (this.#content?.body.length ?? 0) + this.#commands.heldBytes;
  }

  receive(type: number, payload: Buffer): void {
    this.framesRead++;
    if (!this.#running) return this.#take(type, payload);
    this.#backlog.push({ type, payload });
    this.backlogBytes += payload.length + FRAME_BYTES;
  }

  notify(method: Method): void {
    if (this.#running) void this.#running.then(() => this.#answer(method));
    else this.#answer(method);
  }

  /** Carries out what it has been sent, then closes. */
  async finish(): Promise<void> {
    this.#commands.stopDelivering();
    while (this.#running) await this.#running;
    await this.abort();
  }

  /** Drops what it has been sent. A method that is under way may still take something, so the release follows it. */
  abort(): Promise<void> {
    this.#end();
    return Promise.all([this.#release(), this.#running?.then(() => this.#commands.close())]).then(() => {});
  }

  #take(type: number, payload: Buffer): void {
    this.#framesTaken++;
    try {
      const outcome = this.#phase === "open" ? this.#handle(type, payload) : this.#handleClosing(type, payload);
      if (outcome instanceof Promise) this.#await(outcome);
      else this.#answer(outcome);
    } catch (error) {
      this.#fail(error);
    }
  }

  #handle(type: number, payload: Buffer): Outcome {
    const content = this.#content;
    if (content) {
      if (!content.add(type, payload, this.#owner.maxMessageBytes)) return undefined;
      this.#content = undefined;
      return this.#commands.publish(content, this.#framesTaken);
    }
    this.#current = undefined;
    if (type !== FrameType.method) throw new AmqpError("UNEXPECTED_FRAME", "expected a method, got content");
    const method = knownMethod(payload);
    this.#current = method.name;
    if (method.name === "basic.publish") return void (this.#content = new Content(method));
    if (method.name === "channel.close") return this.#release().then(() => this.#close(true));
    const outcome = this.#commands.run(method);
    if (!("noWait" in method && method.noWait)) return outcome;
    return outcome instanceof Promise ? outcome.then(() => undefined) : undefined;
  }

  #handleClosing(type: number, payload: Buffer): Outcome {
    const name = this.#phase === "closing" && type === FrameType.method ? readMethod(payload)?.name : undefined;
    if (name === "channel.close") this.#owner.send(this.number, { name: "channel.close-ok" });
    return name === "channel.close-ok" ? this.#close(false) : undefined;
  }

  #await(outcome: Promise<Method | undefined>): void {
    this.#running = outcome
      .then((answer) => this.#answer(answer), this.#fail)
      .then(() => {
        const backlog = this.#backlog;
        this.#running = undefined;
        let taken = 0;
        for (; taken < backlog.length && !this.#running && this.#phase !== "closed"; taken++) {
          this.backlogBytes -= backlog[taken].payload.length + FRAME_BYTES;
          this.#take(backlog[taken].type, backlog[taken].payload);
        }
        backlog.splice(0, taken);
        this.#owner.inputTaken();
      });
  }

  #answer(answer: Method | undefined): void {
    if (answer && this.#phase === "open") this.#owner.send(this.number, answer);
  }

  readonly #fail = (error: unknown): void => {
    const refusal = asAmqpError(error);
    if (refusal && this.#phase !== "open") return;
    if (!refusal || refusal.endsConnection) return this.#owner.fail(error, this.#current);
    this.#phase = "closing";
    this.#content = undefined;
    void this.#release();
    this.#owner.logger.debug({ channel: this.number, reason: refusal.text }, "Closing an AMQP channel");
    this.#owner.send(this.number, {
      name: "channel.close",
      code: refusal.code,
      text: refusal.message,
      ...idsOf(this.#current),
    });
  };

  #release(): Promise<void> {
    return (this.#released ??= this.#commands.close());
  }

  #close(confirms: boolean): undefined {
    if (this.#phase === "closed") return;
    if (confirms) this.#owner.send(this.number, { name: "channel.close-ok" });
    this.#end();
    this.#owner.channelClosed(this.number);
  }

  #end(): void {
    this.#phase = "closed";
    this.#content = undefined;
    this.#backlog = [];
    this.backlogBytes = 0;
  }
}
