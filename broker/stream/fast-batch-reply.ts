import { Slice } from "../model/bytes.ts";

// <inbox>.<batch id>.<messages per answer>.<gap mode>.<batch sequence>.<operation>.$FI

const DOT = 0x2e;
const ZERO = 0x30;
const SUFFIX = Slice.ofText(".$FI");
const GAPS_ALLOWED = Slice.ofText("ok");
const GAPS_FAIL = Slice.ofText("fail");
const DEFAULT_FLOW = 10;

/** `end` commits without storing the message that says so. */
export const Operation = { start: 0, append: 1, commit: 2, end: 3, ping: 4 } as const;

export function isFastBatchReply({ region, start, end }: Slice): boolean {
  return end - start > SUFFIX.length && region.view.getInt32(end - 4) === SUFFIX.region.view.getInt32(0);
}

/** What the reply subject of a part of a fast batch says. Instances are reused. */
export class FastBatchReply {
  readonly id: Slice = new Slice();
  /** The most messages that the publisher wants to send per answer. */
  flow = 0;
  allowsGaps = false;
  sequence = 0;
  operation = 0;
  readonly #token = new Slice();

  /** Says whether the subject, which has the suffix, is well formed. */
  read(reply: Slice): boolean {
    const token = this.#token.set(reply.region, reply.end - SUFFIX.length + 1, reply.end);
    const operation = (this.operation = numberOf(this.#previous(reply)));
    const sequence = (this.sequence = numberOf(this.#previous(reply)));
    this.allowsGaps = this.#previous(reply).equals(GAPS_ALLOWED);
    if (!this.allowsGaps && !token.equals(GAPS_FAIL)) return false;
    const flow = numberOf(this.#previous(reply));
    this.flow = flow > 0 ? flow : DEFAULT_FLOW;
    this.#previous(reply);
    this.id.pointAt(token);
    if (token.start === reply.start || operation < 0 || operation > Operation.ping || sequence < 1) return false;
    if (operation === Operation.start) return sequence === 1;
    return sequence > 1 || operation === Operation.commit || operation === Operation.ping;
  }

  /** Moves one token to the left. Past the first, tokens are empty. */
  #previous({ region, start }: Slice): Slice {
    const end = Math.max(start, this.#token.start - 1);
    let at = end;
    while (at > start && region.bytes[at - 1] !== DOT) at--;
    return this.#token.set(region, at, end);
  }
}

/** -1 unless the token is a safe integer. */
function numberOf({ region, start, end }: Slice): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = region.bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return -1;
    value = value * 10 + digit;
  }
  return end > start && value <= Number.MAX_SAFE_INTEGER ? value : -1;
}
