import { expect, vi } from "vitest";
import { blocksIn } from "./markdown.ts";

/** Runs a script, and resolves to its output or rejects if any of its commands fails. */
export type Shell = (script: string) => Promise<string>;

const blocks = blocksIn("sh").filter(({ place }) => place.startsWith("README.md:"));

/** Each of the README's shell blocks, in order. */
export const [
  checkout,
  install,
  consume,
  redrive,
  explain,
  backup,
  deploy,
  inPod,
  podBackup,
  podDashboard,
  ...untried
] = blocks.map(({ text }) => text);

export async function takeTour(shell: Shell, backingUp: string): Promise<void> {
  expect(await shell(consume)).toMatch(/Stored in ORDERS as sequence 1\n[^]*orders\.new\nfirst\n/);
  expect(await shell(redrive)).toMatch(
    /^DEAD +1 .* rejected +ORDERS +orders\.new +packing[^]*Sent back 1 dead letter\./m,
  );
  const stuck = async () =>
    expect(await shell(explain)).toMatch(
      /^packing +ORDERS +1 .*stuck: no pulls$[^]*packing on ORDERS is stuck: 1 not yet delivered[^]*no client has been pulling/m,
    );
  await vi.waitFor(stuck, { timeout: 60_000, interval: 1000 });
  expect(await shell(backingUp)).toContain("[sequence 3] orders.new\nsecond\n");
}
