import type { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { filterContains } from "../model/subjects.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountStreams } from "./streams.ts";

/**
 * A partitioned stream's messages go by two names, and permissions see only the one in a request's subject. So what a
 * user is denied under either name is refused under the other too.
 */
export function partitionDenial(
  streams: Pick<AccountStreams, "hasPartitions" | "otherNamesOf">,
  publisher: Publisher | undefined,
  subject: Slice,
): BrokerError | undefined {
  const denials = publisher?.permissions?.rules.publish?.deny;
  if (!denials?.length || !streams.hasPartitions) return undefined;
  const tokens = subject.text().split(".");
  for (const [position, token] of tokens.entries()) {
    for (const name of streams.otherNamesOf(token)) {
      const same = tokens.with(position, name).join(".");
      if (denials.some((rule) => filterContains(rule, same))) return new BrokerError("forbidden", `${same} is denied`);
    }
  }
  return undefined;
}
