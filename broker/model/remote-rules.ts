import { formatAddress } from "./address.ts";
import { BrokerError } from "./errors.ts";
import { streamFeatures } from "./features.ts";
import { originsOf } from "./origins.ts";
import { apiOfRemote, isAllowed, remoteKey, remoteNameOf, type Remote } from "./remotes.ts";
import type { StreamConfig, StreamOrigin } from "./stream-config.ts";

type Copying = Pick<StreamConfig, "mirror" | "sources" | "metadata" | "retention">;

/** Undefined for an origin in this cluster. */
export function remoteOf({ metadata }: Pick<Copying, "metadata">, origin: StreamOrigin): Remote | undefined {
  const name = remoteNameOf(origin.external?.apiPrefix);
  return name === undefined ? undefined : streamFeatures(metadata).remotes?.get(name);
}

/** Which consumers of a mirror follow those of its origin. */
export function followedConsumers(config: Copying): NonNullable<Remote["consumers"]> {
  const remote = config.mirror && remoteOf(config, config.mirror);
  return remote ? (remote.consumers ?? (config.retention === "interest" ? "all" : "declared")) : "none";
}

/** Checks the keys of each remote against each other, and against the mirror or sources. */
export function checkRemotes(config: Copying): void {
  const origins = originsOf(config);
  for (const [name, remote] of streamFeatures(config.metadata).remotes ?? []) {
    const refuseIf = (wrong: boolean, field: string, rule: string): void => {
      if (wrong) throw new BrokerError("streamInvalid", `${remoteKey(name, field)} ${rule}`);
    };
    const logins = (["user", "token", "creds", "nkey"] as const).filter((field) => remote[field]);
    refuseIf(remote.servers.length === 0, "url", "is missing");
    refuseIf(logins.length > 1, logins[0], `cannot be combined with ${logins[1]}`);
    refuseIf(!remote.user !== !remote.password, "user", "and password go together");
    refuseIf(!remote.cert !== !remote.key, "cert", "and key go together");
    // A promoted mirror may keep its keys, since clients send back the metadata that they were given.
    if (origins.length === 0) continue;
    const named = origins.some(({ external }) => external?.apiPrefix === apiOfRemote(name));
    refuseIf(!named, "url", `is not used: no mirror or source has the domain ${name} (api ${apiOfRemote(name)})`);
    refuseIf(!config.mirror && (remote.consumers ?? "none") !== "none", "consumers", "applies only to a mirror");
    const drops = config.retention === "interest" && remote.consumers === "declared";
    refuseIf(drops, "consumers", "must be all or none, since an interest stream drops what comes before its consumers");
  }
}

/** `allowedHosts` is the brokers' setting. */
export function checkHostsAllowed(config: Partial<Copying>, allowedHosts: readonly string[]): void {
  if (originsOf(config).length === 0) return;
  for (const [name, { servers }] of streamFeatures(config.metadata ?? {}).remotes ?? []) {
    const server = servers.find((each) => !isAllowed(each, allowedHosts));
    if (!server) continue;
    const advice = "add it to the brokers' setting jetstream.remotes (--remotes)";
    const fault = `names ${formatAddress(server)}, which the brokers may not dial`;
    throw new BrokerError("remoteNotAllowed", `${remoteKey(name, "url")} ${fault}; ${advice}`);
  }
}
