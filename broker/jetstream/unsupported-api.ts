import { BrokerError } from "../model/errors.ts";
import type { Endpoint } from "./endpoint.ts";

export const UNSUPPORTED_API: Endpoint[] = [
  refused("STREAM.SNAPSHOT.*", "stream_snapshot", "taking a snapshot"),
  refused("STREAM.RESTORE.*", "stream_restore", "restoring a snapshot"),
  refused("STREAM.PEER.REMOVE.*", "stream_remove_peer", "removing a stream's peer"),
  refused("SERVER.REMOVE", "meta_server_remove", "removing a server"),
  refused("META.LEADER.STEPDOWN", "meta_leader_stepdown", "moving the meta leader"),
  refused("ACCOUNT.PURGE.*", "account_purge", "purging an account"),
  refused("ACCOUNT.STREAM.MOVE.*.*", "stream_update", "moving a stream"),
  refused("ACCOUNT.STREAM.CANCEL_MOVE.*.*", "stream_update", "moving a stream"),
];

function refused(subject: string, type: string, feature: string): Endpoint {
  return { subject, type, answer: () => Promise.reject(new BrokerError("unsupported", feature)) };
}
