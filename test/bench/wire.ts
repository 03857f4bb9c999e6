import { connect, type Socket } from "node:net";
import { LOOPBACK } from "../support/ports.ts";

const READ_BUFFER_BYTES = 4 * 1024 * 1024;
const SILENCE_LIMIT_MS = 20_000;
const [LINE_FEED, SPACE, ZERO, LETTER_M] = Buffer.from("\n 0M");

/** Where the parts of one MSG lie in `bytes`. It is reused for the next. */
export interface Frame {
  readonly bytes: Buffer;
  readonly view: DataView;
  subjectEnd: number;
  /** Equal to `replyEnd` when there is none. */
  replyStart: number;
  replyEnd: number;
  bodyStart: number;
  bodyEnd: number;
}

/** One side of a workload. Whatever it throws fails the run. */
export interface Talker {
  /** Called once subscribed, and again after each read's frames. Returns false when there is no more to wait for. */
  speak(socket: Socket): boolean;
  hear(frame: Frame): void;
}

/**
 * Runs a talker on a raw connection subscribed to `inbox`, with no allocation per message. Anything but a MSG or a
 * PING, such as a status or an error, fails the run.
 */
export function converse(port: number, inbox: string, talker: Talker): Promise<void> {
  const bytes = Buffer.allocUnsafeSlow(READ_BUFFER_BYTES);
  const view = new DataView(bytes.buffer);
  const frame: Frame = { bytes, view, subjectEnd: 0, replyStart: 0, replyEnd: 0, bodyStart: 0, bodyEnd: 0 };
  let filled = 0;
  let subscribed = false;

  function control(line: string): void {
    if (line === "PING") socket.write("PONG\r\n");
    else if (line === "PONG") subscribed = true;
    else if (!line.startsWith("INFO ")) throw new Error(`the server sent ${line}`);
  }

  function read(length: number): boolean {
    filled += length;
    let at = 0;
    for (;;) {
      let lineEnd = at;
      while (lineEnd < filled && bytes[lineEnd] !== LINE_FEED) lineEnd++;
      if (lineEnd >= filled) break;
      if (bytes[at] !== LETTER_M) {
        control(bytes.toString("latin1", at, lineEnd - 1));
        at = lineEnd + 1;
        continue;
      }
      locate(frame, at, lineEnd - 1);
      if (frame.bodyEnd + 2 > filled) break;
      talker.hear(frame);
      at = frame.bodyEnd + 2;
    }
    bytes.copyWithin(0, at, filled);
    filled -= at;
    return !subscribed || talker.speak(socket);
  }

  let finished = false;
  const callback = (length: number): boolean => {
    try {
      if (!finished && !read(length)) {
        finished = true;
        socket.end();
      }
    } catch (error) {
      socket.destroy(error as Error);
    }
    return true;
  };
  const socket = connect({
    host: LOOPBACK,
    port,
    noDelay: true,
    onread: { buffer: () => bytes.subarray(filled), callback },
  });
  socket.setTimeout(SILENCE_LIMIT_MS, () => socket.destroy(new Error("the server stopped answering")));
  socket.write(`CONNECT {"verbose":false,"pedantic":false,"headers":true,"no_responders":true}\r\n`);
  socket.write(`SUB ${inbox} 1\r\nPING\r\n`);
  return new Promise((resolve, reject) => {
    socket.on("error", reject);
    socket.on("close", () => (finished ? resolve() : reject(new Error("the server closed the connection"))));
  });
}

/** `MSG subject 1 [reply] size`, up to its CRLF. */
function locate(frame: Frame, start: number, end: number): void {
  const { bytes } = frame;
  let subjectEnd = start + "MSG ".length;
  while (bytes[subjectEnd] !== SPACE) subjectEnd++;
  const sizeStart = digitsStart(bytes, end);
  frame.subjectEnd = subjectEnd;
  frame.replyEnd = sizeStart - 1;
  frame.replyStart = Math.min(subjectEnd + " 1 ".length, frame.replyEnd);
  frame.bodyStart = end + 2;
  frame.bodyEnd = frame.bodyStart + readNumber(bytes, sizeStart, end);
}

/** Where the run of digits that ends at `end` begins. */
export function digitsStart(bytes: Buffer, end: number): number {
  let start = end;
  while (bytes[start - 1] >= ZERO && bytes[start - 1] <= ZERO + 9) start--;
  return start;
}

export function readNumber(bytes: Buffer, start: number, end: number): number {
  let number = 0;
  for (let at = start; at < end; at++) number = number * 10 + bytes[at] - ZERO;
  return number;
}

/** Over zeros that are there already. */
export function writeNumber(bytes: Buffer, end: number, number: number): void {
  for (let at = end - 1, rest = number; rest > 0; at--, rest = (rest / 10) | 0) bytes[at] = ZERO + (rest % 10);
}

export function holdsAt(frame: Frame, start: number, expected: DataView): boolean {
  const length = expected.byteLength;
  let at = 0;
  for (; at + 4 <= length; at += 4) if (frame.view.getInt32(start + at) !== expected.getInt32(at)) return false;
  for (; at < length; at++) if (frame.view.getUint8(start + at) !== expected.getUint8(at)) return false;
  return true;
}

export function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
