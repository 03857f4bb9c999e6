import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteReader } from "../../../broker/model/byte-reader.ts";
import { ByteWriter } from "../../../broker/model/byte-writer.ts";
import { Slice } from "../../../broker/model/bytes.ts";
import { readRaftMessage, writeRaftMessage, type RaftBody } from "../../../broker/raft/messages.ts";

const BODIES: RaftBody[] = [
  { kind: "appended", acceptedIndex: 2 ** 40, syncedIndex: 3, markedIndex: 2, round: 1 },
  { kind: "rejected", previousIndex: 9, hintIndex: 4 },
  { kind: "askVote", trial: true, lastIndex: 8, lastTerm: 2 },
  { kind: "vote", trial: false, granted: true },
  { kind: "takeOver" },
];

function bytesOf(body: RaftBody): Buffer {
  const writer = new ByteWriter();
  writeRaftMessage(writer, { term: 5, from: "one", to: "other", body });
  return writer.take();
}

const read = (bytes: Buffer) => readRaftMessage(ByteReader.of(Slice.ofBytes(bytes)));

test.each(BODIES)("$kind is read as it was written, and never from fewer bytes", (body) => {
  const bytes = bytesOf(body);
  expect(read(bytes)).toEqual({ term: 5, from: "one", to: "other", body });
  for (let length = 0; length < bytes.length; length++)
    expect(() => read(bytes.subarray(0, length))).toThrow(RangeError);
});

test("a changed byte gives a message or a range error", () => {
  const outcomeOf = (bytes: Buffer) => {
    try {
      return typeof read(bytes).term;
    } catch (error) {
      return (error as Error).name;
    }
  };
  const changed = fc.tuple(fc.constantFrom(...BODIES), fc.nat(), fc.nat(255));
  fc.assert(
    fc.property(changed, ([body, position, value]) => {
      const bytes = bytesOf(body);
      bytes[position % bytes.length] = value;
      expect(["number", "RangeError"]).toContain(outcomeOf(bytes));
    }),
    { seed: 1, numRuns: 1000 },
  );
});
