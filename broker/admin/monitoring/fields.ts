import type { ClientReport, SubscriptionReport, TrafficTotals } from "../../model/connections.ts";
import { formatTimeMicros } from "../../model/time-text.ts";

export function timeText(epochMs: number): string {
  return formatTimeMicros(Math.floor(epochMs * 1000));
}

/** Such as `3d0h4m5s`: from the largest unit that is not zero down to seconds. */
export function spanText(spanMs: number): string {
  const seconds = Math.max(0, Math.floor(spanMs / 1000));
  const days = Math.floor(seconds / 86_400);
  const hours = Math.floor(seconds / 3600) % 24;
  const minutes = Math.floor(seconds / 60) % 60;
  const whole = `${Math.floor(days / 365)}y${days % 365}d${hours}h${minutes}m${seconds % 60}s`;
  return whole.replace(/^(0[ydhm])+/, "");
}

export function trafficFields({ inMessages, outMessages, inBytes, outBytes }: TrafficTotals): object {
  return { in_msgs: inMessages, out_msgs: outMessages, in_bytes: inBytes, out_bytes: outBytes };
}

export function subscriptionFields(client: ClientReport, subscription: SubscriptionReport): object {
  return {
    account: client.account,
    subject: subscription.filter,
    qgroup: subscription.queue || undefined,
    sid: subscription.sid,
    msgs: subscription.received,
    max: subscription.limit || undefined,
    cid: client.id,
  };
}
