import { UPSTREAM_API } from "../model/amqp/queue-draft.ts";
import { percentEncoded } from "../model/amqp/queue.ts";
import { bytesOfText, Slice, textOfBytes, type ByteString } from "../model/bytes.ts";
import { isValidFilter } from "../model/subjects.ts";
import { AmqpError, describe } from "./errors.ts";
import type { Tenant } from "./tenant.ts";

/** RabbitMQ's three. Reading is a permission to subscribe, and the others are permissions to publish. */
type Access = "configure" | "write" | "read";

export function requireAccess(tenant: Tenant, access: Access, kind: "queue" | "exchange", given: ByteString): void {
  const { policy } = tenant.identity;
  if (!policy) return;
  const name = given === "" ? "amq.default" : given;
  const tokens = name.split(".").map((token) => token.replace(/[^!-~\x80-\xff]|[%*>]/g, percentEncoded) || "%");
  const subject = Slice.ofByteString(`$AMQP.${access.toUpperCase()}.${tokens.join(".")}`);
  if (access === "read" ? policy.maySubscribe(subject.text()) : policy.mayPublish(subject)) return;
  throw refusal(tenant, `${access} access to ${describe(kind, name, tenant.vhost)}`);
}

/** A binding of the shared exchange is a subscription to the subjects that it matches. */
export function requireSubscription(tenant: Tenant, pattern: ByteString): void {
  const { policy } = tenant.identity;
  const words = textOfBytes(pattern).split(".");
  const open = words.indexOf("#");
  const fixed = open < 0 ? words : words.slice(0, open);
  const filters = open < 0 ? [fixed] : [fixed, [...fixed, ">"]];
  const allowed = filters
    .map((tokens) => tokens.join("."))
    .every((it) => !policy || !isValidFilter(it) || policy.maySubscribe(it));
  if (!allowed) throw refusal(tenant, `read access to topic '${pattern}'`);
}

export function requirePublishing(tenant: Tenant, subject: Slice): void {
  if (tenant.identity.policy?.mayPublish(subject) === false)
    throw refusal(tenant, `write access to topic '${subject.byteString()}'`);
}

/** As for a stream that copies from another cluster. */
export function requireDialling(tenant: Tenant): void {
  if (tenant.identity.policy?.mayPublishAll(`${UPSTREAM_API}.>`) === false)
    throw refusal(tenant, "access to other clusters");
}

function refusal({ identity }: Tenant, what: ByteString): AmqpError {
  return new AmqpError("ACCESS_REFUSED", `${what} refused for user '${bytesOfText(identity.user)}'`);
}
