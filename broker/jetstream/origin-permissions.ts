import { isDeepStrictEqual } from "node:util";
import { BrokerError } from "../model/errors.ts";
import { filtersOf, holderOf, isLocal, originsOf } from "../model/origins.ts";
import type { StreamConfig, StreamOrigin } from "../model/stream-config.ts";
import { destinationsOf } from "../model/subject-transform.ts";
import { mayWrite } from "../routing/authority.ts";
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
    if (known.some((each) => isDeepStrictEqual(each, origin))) continue;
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
