import { expect, test } from "vitest";
import { Slice } from "../../../broker/model/bytes.ts";
import { compilePartitioner } from "../../../broker/model/partitions.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";

function indexOf(count: number, key: string, subject: string, header = ""): number {
  const payload = Slice.ofText(header && `NATS/1.0\r\n${header}\r\n\r\n`);
  return compilePartitioner({ count, key })({ subject: Slice.ofText(subject), payload, headerLength: payload.length });
}

// Stored data depends on these: 32-bit FNV-1a of the key, modulo 3, 8 and 64.
test.for<[key: string, subject: string, header: string, indexes: number[]]>([
  ["subject", "a", "", [1, 4, 44]],
  ["subject", "foobar", "", [1, 0, 40]],
  ["subject", "orders.42.created", "", [0, 2, 18]],
  ["token:2", "orders.customer-7.created", "", [0, 1, 49]],
  ["token:1", "é.x", "", [0, 1, 1]],
  ["token:3", "too.short", "", [1, 5, 5]],
  ["header:Customer", "x", "Customer: customer-7", [0, 1, 49]],
  ["header:Customer", "x", "Other: customer-7", [1, 5, 5]],
])("by %s, %s with '%s' has a partition that never changes", ([key, subject, header, indexes]) => {
  expect([3, 8, 64].map((count) => indexOf(count, key, subject, header))).toEqual(indexes);
});

test.for([2, 3, 8, 64])("numbered keys spread evenly over %i partitions", (count) => {
  const loads = Array.from({ length: count }, () => 0);
  for (let key = 0; key < 200 * count; key++) loads[indexOf(count, "subject", `user-${key}`)]++;
  expect(Math.max(...loads)).toBeLessThan(250);
});

const TWO = { "millrace.partitions": "2" };
const origin = { name: "O", startSequence: 0, startTime: "", filter: "", transforms: [] };

test.for<[Record<string, string>, string, object?]>([
  [{ "millrace.partitions": "0" }, "from 1 to 64"],
  [{ "millrace.partitions": "65" }, "from 1 to 64"],
  [{ "millrace.partitions": "02" }, "from 1 to 64"],
  [{ ...TWO, "millrace.partition_by": "body" }, "must be subject, token:N or header:NAME"],
  [{ "millrace.partition_by": "subject" }, "needs millrace.partitions"],
  [{ ...TWO, "millrace.partition": "1" }, "end the stream's name"],
  [TWO, "excludes a mirror", { mirror: origin }],
  [TWO, "excludes sources", { sources: [origin] }],
  [TWO, "excludes fast batches", { allowFastBatches: true }],
  [{ ...TWO, "millrace.partition_by": "header:K" }, "excludes counters", { allowCounters: true }],
])("%j is refused: %s", ([metadata, refusal, draft]) => {
  expect(() => settleStream({ name: "S", metadata, ...draft }, false)).toThrow(refusal);
});
