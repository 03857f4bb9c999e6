import type { TrafficTotals } from "../model/connections.ts";

/** Counts the messages that came from a connection and went to it. */
export class Traffic implements TrafficTotals {
  inMessages = 0;
  outMessages = 0;
  inBytes = 0;
  outBytes = 0;

  countIn(bytes: number): void {
    this.inMessages++;
    this.inBytes += bytes;
  }

  countOut(bytes: number): void {
    this.outMessages++;
    this.outBytes += bytes;
  }

  add(other: TrafficTotals): this {
    this.inMessages += other.inMessages;
    this.outMessages += other.outMessages;
    this.inBytes += other.inBytes;
    this.outBytes += other.outBytes;
    return this;
  }
}
