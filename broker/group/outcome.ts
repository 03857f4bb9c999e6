/** What became of a call to a leader. A refusal of the request itself is a `BrokerError` instead. */
export type Outcome<Reply> =
  | { kind: "answered"; reply: Reply }
  /** The replica did not lead, and did nothing. */
  | { kind: "untaken" }
  /** The leadership or the connection ended first. */
  | { kind: "unknown" };

export const UNTAKEN: Outcome<never> = { kind: "untaken" };
export const UNKNOWN: Outcome<never> = { kind: "unknown" };
