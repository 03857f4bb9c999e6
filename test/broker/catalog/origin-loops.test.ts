import { expect, test } from "vitest";
import { mayLoop } from "../../../broker/catalog/origin-loops.ts";
import type { StreamDraft } from "../../../broker/model/stream-config.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";

const from = (name: string, source = "", destination = "") => ({
  sources: [{ name, startSequence: 0, startTime: "", filter: "", transforms: [{ source, destination }] }],
});
const renames = (source: string, destination: string) => ({ subjectTransform: { source, destination } });

test.for<[string, boolean, Record<string, Omit<StreamDraft, "name">>]>([
  ["a chain", false, { A: from("B"), B: from("C"), C: {} }],
  ["a ring", true, { A: from("B"), B: from("C"), C: from("A") }],
  ["a ring with one filter", true, { A: from("B"), B: from("A", "a.>") }],
  ["a ring whose filters exclude each other", false, { A: from("B", "b.>"), B: from("C"), C: from("A", "a.>") }],
  ["transforms that undo each other", true, { A: from("B", "x.>", "y.>"), B: from("A", "y.>", "x.>") }],
  ["a message that comes back once, renamed", false, { A: from("B", "x.>", "z.>"), B: from("A", "y.>", "x.>") }],
  [
    "a stream's transform that closes a ring",
    true,
    { A: { ...from("B", "b.>"), ...renames("b.>", "a.>") }, B: { ...from("A", "a.>"), ...renames("a.>", "b.>") } },
  ],
  [
    "a stream's transform that opens one",
    false,
    { A: { ...from("B", "a.>"), ...renames("a.>", "z.>") }, B: from("A") },
  ],
])("%s loops: %s", ([, loops, drafts]) => {
  const configs = new Map(
    Object.entries(drafts).map(([name, draft]) => [name, settleStream({ name, ...draft }, false)]),
  );
  for (const start of configs.values()) expect(mayLoop(start, (name) => configs.get(name))).toBe(loops);
});
