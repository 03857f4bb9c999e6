import { describe, expect, test } from "vitest";
import { builtProgram } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { runCampaign } from "./program/campaign.ts";
import { FAULT_NAMES } from "./program/faults.ts";
import { bodyOf, Ledger } from "./program/ledger.ts";

const program = builtProgram();

test("three brokers keep every promise through one fault of each kind", { timeout: 300_000 }, async () => {
  const printed: string[] = [];
  const setting = {
    serve: [program.millrace, "serve"],
    directory: await scratchDirectory(),
    print: (line: string) => void printed.push(line),
  };
  const verdict = await runCampaign(setting, { seed: 1, size: 3, faults: FAULT_NAMES, rate: 500, durationMs: 0 });
  expect(verdict.findings, printed.join("\n")).toEqual([]);
  expect(verdict.acknowledged).toBeGreaterThan(100);
  const cases = [
    ...["rejected", "delivery_limit", "expired", "maxlen"].map((reason) => `${reason} letters`),
    "redrives",
    "single firings",
    "repeated firings",
    "delayed messages",
    "turns of a key",
    "mirrored messages",
    "sourced messages",
    "confirmed AMQP messages",
    "AMQP dead letters",
  ];
  for (const each of cases) expect(verdict.checked[each], each).toBeGreaterThan(5);
  expect(verdict.checked["partitions in use"]).toBe(2);
});

describe("the ledger", () => {
  /** Messages 0 and 1 are promised sequences 1 and 2. */
  function findingsAfter(deliveries: [sequence: number, body: string][]): string[] {
    const ledger = new Ledger();
    ledger.promise(0, 1);
    ledger.promise(1, 2);
    for (const [sequence, body] of deliveries) ledger.see(sequence, body);
    ledger.checkAllSeen();
    return ledger.findings().map((finding) => finding.split(" ")[1]);
  }

  test.each<[string, [number, string][], string[]]>([
    [
      "nothing in a redelivery",
      [
        [1, bodyOf(0)],
        [2, bodyOf(1)],
        [1, bodyOf(0)],
      ],
      [],
    ],
    ["a missing message", [[1, bodyOf(0)]], ["lost"]],
    [
      "a sequence that went to another message",
      [
        [1, bodyOf(0)],
        [2, bodyOf(7)],
      ],
      ["lost"],
    ],
    [
      "a second copy",
      [
        [1, bodyOf(0)],
        [2, bodyOf(1)],
        [3, bodyOf(1)],
      ],
      ["duplicated"],
    ],
    [
      "a changed body",
      [
        [1, bodyOf(0)],
        [2, `${bodyOf(1)}x`],
      ],
      ["lost", "changed"],
    ],
  ])("finds %s", (_what, deliveries, kinds) => {
    expect(findingsAfter(deliveries)).toEqual(kinds);
  });
});
