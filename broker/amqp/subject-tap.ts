import type { Logger } from "pino";
import { MAX_PROPERTY_BYTES } from "../model/amqp/envelope.ts";
import { propertiesOf } from "../model/amqp/nats-headers.ts";
import { writeProperties } from "../model/amqp/properties.ts";
import { SHARED_EXCHANGE } from "../model/amqp/topology.ts";
import type { AccountSpace } from "../routing/account-space.ts";
import type { Publisher } from "../routing/subject-space.ts";
import type { AccountQueues } from "../service/queues.ts";
import { queuedMessage } from "./publishing.ts";
import { sharedSubjectOf } from "./shared-subjects.ts";

/** Routes what an account's NATS clients publish through `amq.topic`. What came from there has been routed already. */
export function tapSubjects(
  space: AccountSpace,
  queues: AccountQueues,
  isAmqp: (publisher: Publisher | undefined) => boolean,
  logger: Logger,
): void {
  const { exchanges } = queues;
  let warned = false;
  space.tap = (message, publisher) => {
    if (!exchanges.hasBindings(SHARED_EXCHANGE) || isAmqp(publisher)) return false;
    const keys = [message.subject.byteString()];
    const properties = message.headerLength === 0 ? {} : propertiesOf(message);
    const route = exchanges.route(SHARED_EXCHANGE, keys, properties.headers);
    if (route.queues.size === 0 || !sharedSubjectOf(keys[0])) return false;
    const envelope = { exchange: SHARED_EXCHANGE, keys, properties: writeProperties(properties) };
    if (envelope.properties.length > MAX_PROPERTY_BYTES) {
      if (!warned)
        logger.warn(
          { account: space.account },
          `Messages with over ${MAX_PROPERTY_BYTES} bytes of headers reach no queue`,
        );
      warned = true;
      return false;
    }
    const body = message.payload.buffer().subarray(message.headerLength);
    const queued = queuedMessage({ envelope, properties, body }, route.delayMs);
    for (const name of route.queues) queues.find(name)?.publish(queued, publisher);
    return true;
  };
}
