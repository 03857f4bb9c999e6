import { Slice } from "../model/bytes.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { OverviewQuery } from "./overview.ts";
import { partitionDenial } from "./partition-permissions.ts";
import type { AccountStreams } from "./streams.ts";

/** Whether the user could make this request, given without `$JS.API.`, as a client. */
export function mayAsk(streams: AccountStreams, publisher: Publisher | undefined, request: string): boolean {
  const subject = Slice.ofText(`$JS.API.${request}`);
  return (publisher?.permissions?.mayPublish(subject) ?? true) && !partitionDenial(streams, publisher, subject);
}

/** An overview shows a user the streams and consumers whose info it could ask for. */
export function sightOf(streams: AccountStreams, publisher: Publisher | undefined): OverviewQuery["maySee"] {
  if (!publisher?.permissions) return undefined;
  return (stream, consumer) =>
    mayAsk(
      streams,
      publisher,
      consumer === undefined ? `STREAM.INFO.${stream}` : `CONSUMER.INFO.${stream}.${consumer}`,
    );
}
