import { isDeepStrictEqual } from "node:util";
import type { Feed } from "../model/feed.ts";
import { isCopyLink, isLocal, linksOf } from "../model/origins.ts";
import type { StreamConfig, StreamOrigin } from "../model/stream-config.ts";
import { Follower } from "./follower.ts";
import type { Lead } from "./lead.ts";
import { LocalFeed } from "./local-feed.ts";
import { openExternalFeed } from "./remote/open-feed.ts";

/** A source that is added again goes on where it was, unless this many others have been removed since. */
const MAX_FORMER_LINKS = 1024;

/** Runs a follower for each mirror or source that the stream's committed config names. */
export function followOrigins(lead: Lead): void {
  const { contents, copying, watchers } = lead.leader.context;
  const running = new Map<string, { follower: Follower; basis: unknown }>();
  const stop = (link: string): void => {
    running.get(link)?.follower.stop();
    running.delete(link);
    copying.delete(link);
  };
  const follow = (): void => {
    if (lead.ended) return;
    const { config } = contents;
    const links = linksOf(config);
    for (const [link, { basis }] of running) {
      const origin = links.get(link);
      if (!origin || !isDeepStrictEqual(basis, basisOf(config, origin))) stop(link);
    }
    for (const [link, origin] of links) {
      if (running.has(link)) continue;
      const follower = new Follower(lead, link, origin, feedOf(lead, link, origin));
      running.set(link, { follower, basis: basisOf(config, origin) });
      copying.set(link, follower.progress);
    }
    const former = [...contents.positions.byLink.keys()].filter((link) => isCopyLink(link) && !links.has(link));
    // If the leadership ends first, the next one forgets them.
    if (former.length > MAX_FORMER_LINKS)
      lead.call("forgetLinks", { links: former.slice(0, -MAX_FORMER_LINKS) }).catch(() => {});
  };
  watchers.configured.push(follow);
  watchers.ended.push(() => [...running.keys()].forEach(stop));
  follow();
}

function feedOf(lead: Lead, link: string, origin: StreamOrigin): Feed {
  return isLocal(origin) ? new LocalFeed(lead, origin) : openExternalFeed(lead, link, origin);
}

/** What a feed is opened with. That of another cluster also has its login from the metadata, and knows the other routes. */
function basisOf({ metadata, sources, retention }: StreamConfig, origin: StreamOrigin): unknown {
  return isLocal(origin) ? origin : [origin, metadata, sources, retention];
}
