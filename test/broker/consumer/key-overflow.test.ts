import { expect, test, vi } from "vitest";
import { Overflow } from "../../../broker/consumer/key-overflow.ts";
import { KeyQueues } from "../../../broker/consumer/key-queues.ts";
import { Slice } from "../../../broker/model/bytes.ts";
import { Dice } from "../../differential/dice.ts";

vi.mock("../../../broker/consumer/key-bounds.ts", () => ({ MAX_LISTED_PER_KEY: 3, MAX_LISTED: 8 }));

test.each([1, 2, 3, 4, 5])("seed %i keeps each key's order and the bound while turns end during a pass", (seed) => {
  const dice = new Dice(seed);
  const queues = new KeyQueues(seed);
  const overflow = new Overflow(queues);
  const keys = Array.from({ length: 500 }, () => `key${dice.between(1, 5)}`);
  const rowOf = (sequence: number) => queues.rowOf(Slice.ofText(keys[sequence - 1]));
  const expected = new Map(keys.map((key) => [key, [] as number[]]));
  for (const [position, key] of keys.entries()) {
    const row = rowOf(position + 1);
    expected.get(key)!.push(position + 1);
    if (queues.head(row) === 0 || (queues.hasRoom(row) && !overflow.has(row))) queues.add(row, position + 1);
    else overflow.add(row, position + 1);
  }

  for (let step = 0; step < 20_000 && queues.keyBytes > 0; step++) {
    expect(queues.waiting).toBeLessThanOrEqual(8);
    const wanted = dice.fraction() < 0.7 ? overflow.wanted() : 0;
    if (wanted !== 0) {
      overflow.offer(rowOf(wanted), wanted);
      continue;
    }
    const left = dice.pick(...expected.values());
    if (left.length === 0 || queues.head(rowOf(left[0])) === 0) continue;
    const row = queues.advance(left.shift()!);
    expect(row).not.toBe(-1);
    if (queues.head(row) !== 0) continue;
    if (overflow.has(row)) overflow.ranDry(row);
    else queues.drop(row);
  }
  expect([[...expected.values()].flat(), queues.keyBytes]).toEqual([[], 0]);
});
