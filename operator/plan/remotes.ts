import { formatAddress } from "../../broker/model/address.ts";
import { streamFeatures } from "../../broker/model/features.ts";
import { isAllowed } from "../../broker/model/remotes.ts";
import type { StreamDraft } from "../../broker/model/stream-config.ts";
import { Blocked, stalled } from "./verdict.ts";

export const REMOTE_NOT_ALLOWED = "RemoteNotAllowed";

/** The brokers check this too, but cannot tell a setting that is missing from one that is on its way to them. */
export function insistOnAllowed({ metadata = {} }: StreamDraft, allowedHosts: readonly string[]): void {
  const servers = [...(streamFeatures(metadata).remotes?.values() ?? [])].flatMap((remote) => remote.servers);
  const barred = servers.find((server) => !isAllowed(server, allowedHosts));
  if (!barred) return;
  const message = `The BrokerCluster's config.remotes does not let its brokers connect to ${formatAddress(barred)}.`;
  throw new Blocked(stalled(REMOTE_NOT_ALLOWED, message));
}
