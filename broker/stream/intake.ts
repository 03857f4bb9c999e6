import { Region } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { LinkedBatch, LinkKind, LinkReceipt } from "../model/link-contract.ts";
import { filtersOf } from "../model/origins.ts";
import { logJson, MessageRecord, recordLength, RecordType } from "../model/records.ts";
import type { StreamEnd } from "./contents.ts";
import type { Context, Work } from "./context.ts";
import { writePosition } from "./link-positions.ts";

/**
 * Stores one message of a link, or passes it over, and calls `taken` before it next waits. It refuses the message by
 * throwing before that. The message is its own to change.
 */
export type Admit = (message: MessageRecord, batch: LinkedBatch, taken: () => void) => Work;

/** The end of every link. A message and the position past it are in one entry, so each is taken exactly once. */
export class Intake {
  readonly #context: Context;
  readonly #admits: Record<LinkKind, Admit>;

  constructor(context: Context, admits: Record<LinkKind, Admit>) {
    this.#context = context;
    this.#admits = admits;
  }

  *take(batch: LinkedBatch): Work<LinkReceipt> {
    const { contents, journal } = this.#context;
    const { link, origin } = batch;
    const records = new Region(Buffer.from(batch.records, "base64"));
    const message = new MessageRecord();
    let number = contents.positions.numberOf(link, origin);
    let timeMicros = contents.positions.byLink.get(link)?.timeMicros;
    let [next, nextMicros] = [0, 0];
    const taken = (): void => {
      number = next;
      timeMicros = nextMicros;
    };
    const record = (): void => {
      if (number > contents.positions.numberOf(link, origin))
        writePosition(journal, link, { origin, number, timeMicros });
    };
    try {
      for (let at = 0; at < records.bytes.length; at += recordLength(records, at)) {
        next = message.read(records, at).sequence;
        nextMicros = message.timeMicros;
        if (next > number) yield* beforeEachWait(this.#admits[batch.kind](message, batch, taken), record);
      }
      number = Math.max(number, batch.upTo ?? 0);
      if (batch.kind === "copy") this.#keepPace(number);
      return { number };
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      return { number, refusal: error.message };
    } finally {
      record();
    }
  }

  /** A whole copy of another cluster's stream may take its place, and must not reuse the sequences of what left it early. */
  #keepPace(lastSequence: number): void {
    const { contents, journal } = this.#context;
    const { config, lastTimeMicros, lost } = contents;
    if (lastSequence <= contents.lastSequence || !config.mirror?.external || filtersOf(config.mirror).length > 0)
      return;
    const end: StreamEnd = { lastSequence, lastTimeMicros, lost };
    logJson(journal, RecordType.streamEnd, end);
  }

  forget(links: readonly string[]): null {
    const { contents, journal } = this.#context;
    for (const link of links) if (contents.positions.byLink.has(link)) writePosition(journal, link);
    return null;
  }
}

/** An entry may end wherever work waits. */
function* beforeEachWait(work: Work, action: () => void): Work {
  for (const sequence of work) {
    action();
    yield sequence;
  }
}
