import { decode } from "../model/api/codec.ts";
import { CONSUMER_CONFIG, draftOfConsumer } from "../model/api/consumer-config-json.ts";
import { writeJson } from "../model/json.ts";
import type { RemoteAccess } from "../model/remote-contract.ts";

export function remoteAccess(allowedHosts: readonly string[]): RemoteAccess {
  return {
    allowedHosts,
    // A broker that has no remote does not load the client library.
    dial: async (remote, lost) => (await import("../client/remote-line.ts")).dialRemote(remote, lost),
    readConsumer: (name, config) => draftOfConsumer(decode(CONSUMER_CONFIG, writeJson(config)), name),
  };
}
