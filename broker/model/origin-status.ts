import { BrokerError } from "./errors.ts";
import { linksOf } from "./origins.ts";
import type { StreamConfig } from "./stream-config.ts";

/** What the stream's leader knows of one mirror or source. */
export interface LinkProgress {
  lag: number;
  /** When the origin last answered; 0 for never. */
  heardMs: number;
  error?: Error;
  /** Why a mirror's consumers do not follow those of its origin. */
  consumersError?: Error;
}

export interface OriginStatus {
  name: string;
  /** Matching messages that are not copied yet, as of the origin's last answer. */
  lag: number;
  /** Since that answer; -1 if this leader has had none. */
  silentMs: number;
  /** Why nothing is copied now. */
  error?: Pick<BrokerError, "status" | "code" | "message">;
}

/** In the order of the config. */
export function reportOrigins(
  config: StreamConfig,
  copying: ReadonlyMap<string, LinkProgress>,
  nowMs: number,
): OriginStatus[] {
  return [...linksOf(config)].map(([link, { name }]) => {
    const { lag, heardMs, consumersError, error = consumersError } = copying.get(link) ?? { lag: 0, heardMs: 0 };
    const silentMs = heardMs === 0 ? -1 : Math.max(0, nowMs - heardMs);
    if (!error) return { name, lag, silentMs };
    const { status, code, message } =
      error instanceof BrokerError
        ? error
        : new BrokerError(config.mirror ? "mirrorFailed" : "sourceFailed", error.message);
    return { name, lag, silentMs, error: { status, code, message } };
  });
}
