import type { Socket } from "node:net";
import { copyBytes, Region } from "../model/bytes.ts";
import type { Frame } from "./frame.ts";

const FIRST_BYTES = 64 * 1024;
const PUB = Buffer.from("PUB ").readInt32LE();

/** Gathers what answers one read, for one write. */
export class Replies {
  #region = Region.allocate(FIRST_BYTES);
  #length = 0;

  /** Adds `PUB`, the frame's reply subject and `rest`, which begins with a space. */
  addReply(frame: Frame, rest: Region): void {
    const { view, replyStart } = frame;
    const length = frame.replyEnd - replyStart;
    this.#reserve(8 + length + rest.bytes.length);
    const target = this.#region.view;
    const start = this.#length + 4;
    target.setInt32(start - 4, PUB, true);
    // The last word may run past the subject, into the sizes. `rest` overwrites that.
    for (let at = 0; at < length; at += 4) target.setInt32(start + at, view.getInt32(replyStart + at, true), true);
    this.#length = start + length;
    this.add(rest, 0, rest.bytes.length);
  }

  add(source: Region, start: number, end: number): void {
    this.#reserve(end - start);
    copyBytes(source, start, end, this.#region, this.#length);
    this.#length += end - start;
  }

  flush(socket: Socket): void {
    if (this.#length === 0) return;
    socket.write(this.#region.bytes.subarray(0, this.#length));
    this.#length = 0;
    // The socket keeps what it could not send at once.
    if (socket.writableLength > 0) this.#region = Region.allocate(this.#region.bytes.length);
  }

  #reserve(bytes: number): void {
    if (this.#length + bytes <= this.#region.bytes.length) return;
    const larger = Region.allocate(2 * (this.#length + bytes));
    this.#region.bytes.copy(larger.bytes, 0, 0, this.#length);
    this.#region = larger;
  }
}
