/** Fields that nats-server 2.9 lacks. */
const NEWER_FIELDS = new Set(["metadata", "compression", "consumer_limits", "allow_msg_ttl"]);

/** Leaves out what the two servers are not expected to agree on. */
export function comparable(observed: unknown, modern: boolean): unknown {
  return JSON.parse(JSON.stringify(observed), (key, value) => {
    if (!modern && NEWER_FIELDS.has(key)) return undefined;
    // They name the server's own release, and nats-server leaves them out of lists.
    if (key === "_nats.ver" || key === "_nats.level") return undefined;
    return value;
  });
}
