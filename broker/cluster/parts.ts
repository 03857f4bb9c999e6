import type { GroupEnvironment } from "../group/environment.ts";
import type { SinkFactory } from "../model/outputs.ts";
import type { RemoteAccess } from "../model/remote-contract.ts";
import type { Router } from "../routing/router.ts";
import type { GroupLinks } from "./group-links.ts";
import type { Mail } from "./mail.ts";
import type { PeerCalls } from "./peer-calls.ts";
import type { BrokerIdentity, Peers } from "./peers.ts";
import type { Room } from "./room.ts";
import type { Ticker } from "./ticker.ts";

export interface ClusterSettings {
  identity: BrokerIdentity;
  peers: Peers;
  spaces: Pick<Router, "space" | "accounts">;
  sinks: SinkFactory;
  directory: string;
  /** Empty on a lone broker. */
  clusterName: string;
  /** Whether empty brokers may found a cluster, as opposed to only joining one. */
  mayFound: boolean;
  /** The highest cluster version that this broker supports. */
  version: number;
  /** These two take effect while this broker leads the catalog. */
  rebuildAfterMs?: number;
  balance?: boolean;
  maxMemoryBytes: number;
  maxStorageBytes: number;
  segmentBytes: number;
  /** Without it, no other cluster can be reached. */
  remotes?: RemoteAccess;
}

/** What the parts of one broker's cluster layer share. */
export interface ClusterParts extends ClusterSettings {
  environment: GroupEnvironment;
  links: GroupLinks;
  calls: PeerCalls;
  ticker: Ticker;
  room: Room;
  mail: Mail;
}
