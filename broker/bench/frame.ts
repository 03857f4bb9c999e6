import { digitsStart, readNumber } from "./digits.ts";

const SPACE = 0x20;
const QUOTED_BYTES = 200;

/** Where the parts of one MSG or HMSG lie in `bytes`. It is reused for the next. */
export class Frame {
  bytes: Buffer;
  view: DataView;
  start = 0;
  subjectEnd = 0;
  sidEnd = 0;
  /** Equal to `replyEnd` when there is none. */
  replyStart = 0;
  replyEnd = 0;
  /** Equal to `bodyStart` when there are none. */
  headersStart = 0;
  bodyStart = 0;
  bodyEnd = 0;

  constructor(capacity: number) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  grow(capacity: number, keptBytes: number): void {
    const larger = Buffer.allocUnsafeSlow(capacity);
    this.bytes.copy(larger, 0, 0, keptBytes);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }

  /** Reads `MSG subject sid [reply] size` or `HMSG subject sid [reply] headers size`. `end` is at its CRLF. */
  locate(start: number, end: number, hasHeaders: boolean): void {
    const { bytes } = this;
    let sizesStart = digitsStart(bytes, end);
    this.start = start;
    this.headersStart = this.bodyStart = end + 2;
    this.bodyEnd = end + 2 + readNumber(bytes, sizesStart, end);
    if (hasHeaders) {
      const headersEnd = sizesStart - 1;
      sizesStart = digitsStart(bytes, headersEnd);
      this.bodyStart += readNumber(bytes, sizesStart, headersEnd);
    }
    this.subjectEnd = this.find(SPACE, start + 5, end);
    let sidEnd = this.subjectEnd + 1;
    while (sidEnd < end && bytes[sidEnd] !== SPACE) sidEnd++;
    this.sidEnd = sidEnd;
    this.replyStart = sidEnd + 1;
    this.replyEnd = Math.max(sizesStart - 1, sidEnd + 1);
  }

  /** The position of the byte, or `end`. It looks at four at a time. */
  find(byte: number, start: number, end: number): number {
    const { bytes, view } = this;
    const pattern = Math.imul(byte, 0x01010101);
    let at = start;
    for (; at + 4 <= end; at += 4) {
      const word = view.getInt32(at, true) ^ pattern;
      const zeros = ((word - 0x01010101) | 0) & ~word & 0x80808080;
      if (zeros !== 0) return at + ((31 - Math.clz32(zeros & -zeros)) >> 3);
    }
    while (at < end && bytes[at] !== byte) at++;
    return Math.min(at, end);
  }

  /** As in `NATS/1.0 503`. */
  get hasStatus(): boolean {
    return this.bodyStart > this.headersStart && this.bytes[this.headersStart + "NATS/1.0".length] === SPACE;
  }

  /** Its beginning, for an error. */
  quote(): string {
    const text = this.bytes.toString("utf8", this.start, Math.min(this.bodyEnd, this.start + QUOTED_BYTES));
    return `"${text.replace(/\s+/g, " ").trim()}"`;
  }
}
