import { expect, test } from "vitest";
import { BlockCache } from "../../../broker/log/block-cache.ts";

const MIB = 1024 * 1024;

class Item {
  loadedAtBytes = -Infinity;
  held = false;

  evict() {
    this.held = false;
  }
}

const items = (count) => Array.from({ length: count }, () => new Item());
const held = (all) => all.filter((item) => item.held).length;

/** Each is a MiB. Returns how many had to be loaded. */
function read(cache, all, atRandom = false) {
  let loads = 0;
  for (const item of all) {
    if (item.held) {
      cache.touch(item);
      continue;
    }
    item.held = true;
    cache.addLoaded(item, MIB, atRandom);
    loads++;
  }
  return loads;
}

test("what is written or replayed once takes little of the cache, and pushes out nothing that is in use", () => {
  const cache = new BlockCache(100 * MIB);
  const [keys, written, replayed] = [items(50), items(500), items(500)];
  read(cache, keys, true);
  for (const item of written) {
    item.held = true;
    cache.addWritten(item, MIB);
  }
  read(cache, replayed);
  expect([held(keys), held(written) + held(replayed)]).toEqual([50, 8]);
});

test("what is read again soon stays", () => {
  const cache = new BlockCache(100 * MIB);
  const all = items(50);
  for (let pass = 0; pass < 3; pass++) read(cache, all);
  expect(read(cache, all)).toBe(0);
});

test("a second replay of more than would fit is no reason to keep anything", () => {
  const cache = new BlockCache(100 * MIB);
  const all = items(200);
  for (let pass = 0; pass < 2; pass++) read(cache, all);
  expect(held(all)).toBe(8);
});

test("it never holds more than its size", () => {
  const cache = new BlockCache(100 * MIB);
  const [keys, replayed] = [items(300), items(300)];
  read(cache, keys, true);
  read(cache, replayed);
  expect(held(keys) + held(replayed)).toBe(100);
});
