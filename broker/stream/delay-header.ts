import { Slice } from "../model/bytes.ts";
import { nanosToMicros } from "../model/nanos.ts";
import type { MessageRecord } from "../model/records.ts";
import { parseDuration, parseTimeMicros } from "../model/time-text.ts";
import { scanHeaders } from "./headers.ts";

/** No client may give such a reply subject. */
const ACK_PREFIX = Slice.ofText("$JS.ACK.");

/** Reads `Millrace-Delay`. Publishers tend to repeat a value, so the last one is not parsed again. */
export class DelayHeader {
  /** For `scanHeaders` to fill. */
  readonly value: Slice = new Slice();
  #parsed = new Slice();
  #afterMicros = 0;
  #atMicros = 0;

  /**
   * When a message with this value, stored at that time, is due: 0 if at once, and -1 if the value is wrong. One whose
   * reply subject shows that a consumer delivers it has waited already.
   */
  dueMicros(storedMicros: number, reply?: Slice): number {
    if (this.value.length === 0 || reply?.startsWith(ACK_PREFIX)) return 0;
    if (!this.value.equals(this.#parsed)) this.#parse();
    if (this.#afterMicros < 0) return -1;
    const dueMicros = Math.max(storedMicros + this.#afterMicros, this.#atMicros);
    // In whole milliseconds, as `Delays` keeps it.
    return dueMicros > storedMicros ? Math.ceil(dueMicros / 1000) * 1000 : 0;
  }

  /** The same for a message whose headers have not been scanned. It also points the message at its id. */
  dueMicrosOf(message: MessageRecord, storedMicros: number, reply?: Slice): number {
    scanHeaders(message.payload, message.headerLength, message.id, this.value);
    return this.dueMicros(storedMicros, reply);
  }

  #parse(): void {
    const text = this.value.text().trim();
    const atMicros = parseTimeMicros(text);
    const nanos = atMicros === undefined ? (parseDuration(text) ?? -1) : 0;
    this.#parsed = this.value.clone();
    this.#atMicros = atMicros ?? 0;
    this.#afterMicros = nanos < 0 ? -1 : Math.ceil(nanosToMicros(nanos));
  }
}
