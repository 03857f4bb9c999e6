import { filterContains, isPublishable } from "../../model/subjects.ts";
import { RequestError } from "../route.ts";
import { subscriptionFields } from "./fields.ts";
import { flagOf, pageOf } from "./query.ts";
import type { BrokerView } from "./view.ts";

export function subsz(view: BrokerView, query: URLSearchParams): object {
  const account = query.get("acc");
  const subject = query.get("test");
  if (subject && !isPublishable(subject)) {
    throw new RequestError(400, "test must be a subject that can be published to");
  }
  const clients = view.clients().filter((client) => !account || client.account === account);
  const listed = (flagOf(query, "subs") ? clients : []).flatMap((client) =>
    client
      .subscriptions()
      .filter(({ filter }) => !subject || filterContains(filter, subject))
      .map((subscription) => ({ client, subscription })),
  );
  const { items, ...page } = pageOf(query, listed);
  return {
    num_subscriptions: clients.reduce((sum, client) => sum + client.subscriptionCount, 0),
    ...page,
    subscriptions_list:
      items.length > 0 ? items.map(({ client, subscription }) => subscriptionFields(client, subscription)) : undefined,
  };
}
