import type { LetterOrigin } from "./dead-letter.ts";
import type { Overview } from "./overview.ts";

/**
 * Between the dashboard's page and the broker that served it. Both are of one build, so this is no public API.
 * Each request may name an `account` in its query, which counts only with the admin token.
 *
 * | Path      | Method | Request                                     | Reply            |
 * | --------- | ------ | ------------------------------------------- | ---------------- |
 * | /overview | GET    | `search`, `stream`                          | `DashboardState` |
 * | /messages | GET    | `stream`, `subject`, `PagePosition`| `MessagePage`    |
 * | /redrive  | PUT    | `RedriveRequest`                            | `RedriveReply`   |
 */
export const DASHBOARD_API = "dashboard/api";

export const MESSAGES_PER_PAGE = 25;
export const MAX_SHOWN_BYTES = 16 * 1024;

export interface DashboardState extends Overview {
  account: string;
  /** Those that the viewer may choose from. */
  accounts: string[];
  version: string;
}

/** A page starts at a sequence, or ends before one. With neither, it has the newest messages. */
export interface PagePosition {
  from?: number;
  before?: number;
}

export interface MessagePage {
  /** Oldest first. */
  messages: ShownMessage[];
  firstSequence: number;
  lastSequence: number;
}

export interface ShownMessage {
  sequence: number;
  timeMs: number;
  subject: string;
  /** Lines of the form `Name: value`, up to `MAX_SHOWN_BYTES` in all. */
  headers: string[];
  /** Of its first `MAX_SHOWN_BYTES`. */
  bodyBase64: string;
  bodyBytes: number;
  letter?: { reason: string; origin: LetterOrigin };
}

export interface RedriveRequest {
  holder: string;
  stream: string;
  sequences: number[];
}

export interface RedriveReply {
  redriven: number;
  skipped: number[];
  /** Too many are on their way, so the rest has to be asked for again. */
  refusal?: string;
}
