import { BrokerError } from "../model/errors.ts";
import type { CallReply } from "../model/requests.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { destinationsOf } from "../model/subject-transform.ts";
import { mayWrite } from "../routing/authority.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountStreams } from "./streams.ts";

export interface Redrive {
  /** The stream that has the letters, under these sequences. */
  holder: string;
  sequences: number[];
  /** Where they died. */
  stream: string;
}

/** Sends dead letters back, as far as the user could have published them. */
export async function redrive(
  streams: AccountStreams,
  publisher: Publisher | undefined,
  { holder, stream, sequences }: Redrive,
): Promise<CallReply<"redrive">> {
  const { config } = await streams.call(stream, "info", {});
  if (config.mirror) throw new BrokerError("streamFailed", `${stream} is a mirror, and takes no other messages`);
  if (config.sealed) throw new BrokerError("streamSealed");
  return streams.call(holder, "redrive", { stream, filters: writableFilters(publisher, config), sequences });
}

/** Those of a stream's subjects, as it stores them, that the user could have published to. Throws if there are none. */
function writableFilters(publisher: Publisher | undefined, config: StreamConfig): string[] {
  const { name, subjects, subjectTransform, sources } = config;
  const stored = [
    ...subjects,
    ...(subjectTransform ? [destinationsOf(subjectTransform)] : []),
    ...(sources ? [">"] : []),
  ];
  const writable = stored.filter((filter) => mayWrite(publisher, filter));
  if (writable.length > 0) return writable;
  throw new BrokerError("forbidden", `sending messages to ${name} needs the permission to publish to its subjects`);
}
