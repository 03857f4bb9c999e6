/** Positions are compared as places, which `Player` adds. The others name the server's own release. */
const IGNORED_FIELDS = new Set(["stream_seq", "reset_seq", "_nats.ver", "_nats.level"]);

/** What nats-server 2.9 lacks, or fills in differently from 2.14. */
const NEWER_FIELDS = new Set(["metadata", "compression", "consumer_limits", "allow_msg_ttl", "deleted", "ack_floor"]);

/** Which of these a missing message gets from nats-server depends on the blocks of its store. */
const NOTHING_TO_DELETE = /^(sequence \d+ not found|stream store EOF|no message found)$/;

/** Leaves out what the two servers are not expected to agree on. docs/compatibility.md gives the differences. */
export function comparable(observed: unknown, modern: boolean): unknown {
  return JSON.parse(JSON.stringify(observed), (key, value) => {
    if (IGNORED_FIELDS.has(key) || (!modern && NEWER_FIELDS.has(key))) return undefined;
    if (key === "error" && value.code !== 404 && NOTHING_TO_DELETE.test(value.description)) return "nothing to delete";
    // nats-server lists sequence 0 as deleted from a new file stream.
    if (key === "state" && value.last_seq === 0) return { ...value, num_deleted: undefined, deleted: undefined };
    // It removes what nobody wants only after it has answered an update.
    if (value?.type?.endsWith("stream_update_response") && value.config?.retention === "interest") return value.config;
    if (value?.delivered) return comparableConsumer(value);
    return modern ? value : asOfOldRelease(key, value);
  });
}

function comparableConsumer(info: any): object {
  const { ack_policy, max_deliver } = info.config;
  // nats-server gives up on a message only at the next pull, and Millrace at once.
  if (max_deliver > 0) return { ...info, num_ack_pending: undefined, num_redelivered: undefined, ack_floor: undefined };
  // Of a redelivered message, nats-server's floor may count either delivery.
  return info.num_ack_pending > 0 || ack_policy === "all" ? { ...info, ack_floor: info.ack_floor?.place } : info;
}

function asOfOldRelease(key: string, value: any): unknown {
  if (key === "config" && value.durable_name) return { ...value, name: undefined };
  if (key === "error" && value.err_code === 10084) return { ...value, description: undefined };
  // It forgets the sequence of a message that nobody wanted, and confirms acks that no consumer takes.
  if (value?.duplicate) return { ...value, seq: undefined };
  if (value?.status === "503") return { body: "" };
  // The count at the end of its reply subjects can lag.
  if (key === "reply" || key === "acked") return value.replace(/\d+$/, "");
  // It ends a short batch as if it had expired.
  return value?.status === "408 Request Timeout" ? { status: "404 No Messages", body: "" } : value;
}
