import type { Feed } from "../../model/feed.ts";
import { followedConsumers } from "../../model/remote-rules.ts";
import type { StreamDefinition, StreamOrigin } from "../../model/stream-config.ts";
import type { Lead } from "../lead.ts";
import { ExternalFeed } from "./external-feed.ts";
import { StandbyFeed } from "./standby-feed.ts";

/** For an origin in another cluster or account. */
export function openExternalFeed(lead: Lead, link: string, origin: StreamOrigin): Feed {
  const { contents, copying } = lead.leader.context;
  const { config, createdMicros } = contents.definition as StreamDefinition;
  const external = { account: lead.account, stream: config, origin };
  const messages = new ExternalFeed(lead.around.parts, external, createdMicros);
  const followed = followedConsumers(config);
  if (followed === "none") return messages;
  return new StandbyFeed(lead, external, messages, followed === "all", (error) => {
    const progress = copying.get(link);
    if (progress) progress.consumersError = error;
  });
}
