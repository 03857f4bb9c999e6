import { WireReader } from "../model/amqp/wire.ts";
import { AmqpError, preconditionFailed } from "./errors.ts";
import { BASIC_CLASS, FrameType } from "./frames.ts";
import type { Method } from "./methods.ts";

const NO_BYTES = Buffer.alloc(0);

/** Collects the frames that follow one `basic.publish`. */
export class Content {
  readonly method: Method<"basic.publish">;
  properties: Buffer = NO_BYTES;
  /** It grows with what has come, not with what was announced. */
  body: Buffer = NO_BYTES;
  #bodyBytes = -1;
  #filled = 0;

  constructor(method: Method<"basic.publish">) {
    this.method = method;
  }

  /** Returns whether the message is whole. */
  add(type: number, payload: Buffer, maxBodyBytes: number): boolean {
    const expected = this.#bodyBytes < 0 ? "header" : "body";
    if (type !== FrameType[expected]) throw new AmqpError("UNEXPECTED_FRAME", `expected a content ${expected}`);
    if (expected === "header") this.#begin(new WireReader(payload), maxBodyBytes);
    else this.#append(payload);
    return this.#filled === this.#bodyBytes;
  }

  #begin(header: WireReader, maxBodyBytes: number): void {
    if (header.u16() !== BASIC_CLASS)
      throw new AmqpError("UNEXPECTED_FRAME", `expected a content header for class ${BASIC_CLASS}`);
    header.u16();
    this.#bodyBytes = header.u64();
    this.properties = header.rest();
    if (this.#bodyBytes > maxBodyBytes)
      throw preconditionFailed(`message size ${this.#bodyBytes} is larger than configured max size ${maxBodyBytes}`);
  }

  #append(part: Buffer): void {
    const filled = this.#filled + part.length;
    if (filled > this.#bodyBytes) throw new AmqpError("FRAME_ERROR", "a body is longer than its header says");
    if (this.#filled === 0) this.body = part;
    else {
      if (filled > this.body.length) this.body = Buffer.concat([this.body], Math.min(2 * filled, this.#bodyBytes));
      part.copy(this.body, this.#filled);
    }
    this.#filled = filled;
  }
}
