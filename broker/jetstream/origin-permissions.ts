import { isDeepStrictEqual } from "node:util";
import { BrokerError } from "../model/errors.ts";
import { filtersOf, holderOf, isLocal, originsOf } from "../model/origins.ts";
import { remoteOf } from "../model/remote-rules.ts";
import { apiOfRemote } from "../model/remotes.ts";
import type { StreamConfig, StreamOrigin } from "../model/stream-config.ts";
import { destinationsOf } from "../model/subject-transform.ts";
import { mayStore, mayWrite } from "../routing/authority.ts";
import { ACK_PREFIX } from "./ack-subject.ts";
import type { ApiRequest } from "./endpoint.ts";

/** A mirror or source may do what a consumer of the user's could. One that the stream has already needs no permission. */
export async function checkOrigins(request: ApiRequest, config: StreamConfig): Promise<void> {
  const {
    publisher,
    streams: { manager },
  } = request;
  if (originsOf(config).length === 0) return;
  const existing = (await manager.findStream(config.name))?.config;
  const known = existing ? originsOf(existing) : [];
  for (const origin of originsOf(config)) {
    // Without its keys, the name of a remote is a subject of this account.
    const turned = existing && remoteOf(existing, origin) && !remoteOf(config, origin);
    if (!turned && known.some((each) => isDeepStrictEqual(each, origin))) continue;
    if (!isLocal(origin) && !remoteOf(config, origin)) checkWithinAccount(request, origin);
    const acks = `${ACK_PREFIX}${origin.name}.${origin.consumer?.name ?? holderOf(config, origin)}.>`;
    // A work queue drops what is copied, and one that is missing may come as a work queue.
    const takes =
      isLocal(origin) &&
      !mayWrite(publisher, acks) &&
      ((await manager.findStream(origin.name))?.config.retention ?? "workqueue") === "workqueue";
    const lacking =
      neededFor(request, config, origin).find((subject) => !mayWrite(publisher, subject)) ?? (takes && acks);
    if (lacking)
      throw new BrokerError("forbidden", `copying ${origin.name} needs the permission to publish to ${lacking}`);
  }
}

/** Without a remote, the broker publishes and subscribes in this account, and no permissions hold it back there. */
function checkWithinAccount({ publisher, options }: ApiRequest, { name, external, consumer }: StreamOrigin): void {
  const refusal = (need: string): BrokerError => new BrokerError("forbidden", `copying ${name} needs ${need}`);
  if (`${external?.apiPrefix}.`.startsWith(`${apiOfRemote(options.domain)}.`))
    throw refusal(`no external API, since ${options.domain} is this cluster's domain`);
  if (consumer && !mayStore(publisher, consumer.deliverSubject))
    throw refusal(`the permission to subscribe to ${consumer.deliverSubject}`);
}

function neededFor({ publisher }: ApiRequest, config: StreamConfig, origin: StreamOrigin): string[] {
  const { name, external, consumer, transforms } = origin;
  const api = `${external?.apiPrefix || "$JS.API"}.CONSUMER`;
  const ephemeral = `${api}.CREATE.${name}`;
  const named = `${ephemeral}.${holderOf(config, origin)}`;
  // A given consumer's filters count, and not the origin's.
  const filters = consumer ? [] : filtersOf(origin);
  const narrowest = filters.length === 0 ? [named] : filters.map((filter) => `${named}.${filter}`);
  return [
    ...(mayWrite(publisher, ephemeral) || mayWrite(publisher, named) ? [] : narrowest),
    ...(consumer ? [`${api}.RESET.${name}.${consumer.name}`] : []),
    ...transforms.filter(({ destination }) => destination !== "").map(destinationsOf),
  ];
}
