import fc from "fast-check";
import { expect, test } from "vitest";
import { FrameQueue } from "../../../../broker/cluster/mesh/frame-queue.ts";
import { FrameReader } from "../../../../broker/cluster/mesh/frames.ts";
import { fuzzRuns } from "../../../support/fuzzing.ts";

function read(chunks: Buffer[], maxFrameBytes = Infinity): [kind: number, body: string][] {
  // Bodies are looked at last, since a receiver may keep them.
  const frames: [number, Buffer][] = [];
  const reader = new FrameReader(maxFrameBytes, (kind, body) => frames.push([kind, body.buffer()]));
  for (const chunk of chunks) reader.feed(chunk);
  return frames.map(([kind, body]) => [kind, body.toString()]);
}

function drain(queue: FrameQueue, budget = Infinity): Buffer {
  const parts: Buffer[] = [];
  queue.take(budget, parts);
  return Buffer.concat(parts);
}

test("frames come out the same wherever the bytes are cut in three", () => {
  const queue = new FrameQueue();
  queue.add(32, [Buffer.from("ab"), Buffer.from("c")]);
  queue.add(6, []);
  for (const record of ["one", "two"]) queue.record(10).byteString(record);
  queue.add(33, [Buffer.from("last")]);
  const wire = drain(queue);
  for (let first = 0; first <= wire.length; first++) {
    for (let second = first; second <= wire.length; second++) {
      expect(read([wire.subarray(0, first), wire.subarray(first, second), wire.subarray(second)])).toEqual([
        [32, "abc"],
        [6, ""],
        [10, "onetwo"],
        [33, "last"],
      ]);
    }
  }
});

test("whatever the budget, a queue gives out whole frames, in order", () => {
  const step = fc.record({ asRecord: fc.boolean(), bytes: fc.nat(100_000), budget: fc.option(fc.nat(200_000)) });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const queue = new FrameQueue();
      let sent = "";
      const taken: Buffer[] = [];
      for (const [position, { asRecord, bytes, budget }] of steps.entries()) {
        const body = Buffer.alloc(bytes, 97 + position);
        sent += body.toString();
        if (asRecord) queue.record(10).bytes(body);
        else queue.add(32, [body.subarray(0, 10), body.subarray(10)]);
        if (budget !== null) taken.push(drain(queue, budget));
      }
      taken.push(drain(queue));
      const received = taken.flatMap((wire) => read([wire])).map(([, body]) => body);
      expect([received.join("") === sent, queue.bytes]).toEqual([true, 0]);
    }),
    fuzzRuns(100),
  );
});

test("a frame over the limit is refused from its header", () => {
  expect(() => read([Buffer.from("GET / HTTP/1.1\r\n")], 65_536)).toThrow("too long");
});
