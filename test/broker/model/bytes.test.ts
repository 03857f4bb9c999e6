import fc from "fast-check";
import { expect, test } from "vitest";
import { ByteWriter, digitCount } from "../../../broker/model/byte-writer.ts";
import { copyBytes, Region, sameBytes } from "../../../broker/model/bytes.ts";
import { countTokens } from "../../../broker/model/token-count.ts";

/** Mostly the bytes of NaNs, infinities, negative zeros and denormals, which a copy through doubles could change. */
const tricky = fc.array(fc.constantFrom(0, 1, 0x7f, 0x80, 0xf0, 0xf4, 0xf8, 0xff), { maxLength: 400, size: "max" });
const offset = fc.integer({ min: 0, max: 9 });

test("a copy has exactly the source's bytes, and leaves those around it alone", () => {
  const copies = fc.property(tricky, offset, offset, (values, start, at) => {
    const source = new Region(Buffer.concat([Buffer.alloc(start, 3), Buffer.from(values), Buffer.alloc(9, 3)]));
    const target = new Region(Buffer.alloc(at + values.length + 9, 2));
    copyBytes(source, start, start + values.length, target, at);
    return target.bytes.equals(Buffer.concat([Buffer.alloc(at, 2), Buffer.from(values), Buffer.alloc(9, 2)]));
  });
  fc.assert(copies, { seed: 1, numRuns: 3000 });
});

test("a comparison sees a difference at every position, and none beyond its ends", () => {
  for (let length = 0; length < 20; length++) {
    for (let changed = 0; changed < length + 2; changed++) {
      const [left, right] = [new Region(Buffer.alloc(length + 2)), new Region(Buffer.alloc(length + 2))];
      right.bytes[changed] = 1;
      expect(sameBytes(left, 1, right, 1, length)).toBe(changed === 0 || changed === length + 1);
    }
  }
});

test("tokens are counted as a split would count them", () => {
  const subjects = fc.array(fc.constantFrom(".", "a", "/", "-", "\xae", "\x00"), { maxLength: 14 });
  const counts = fc.property(subjects, (characters) => {
    const subject = characters.join("");
    const tokens = subject.split(".");
    const region = new Region(Buffer.from(`.${subject}.`, "latin1"));
    return countTokens(region, 1, 1 + subject.length) === (tokens.includes("") ? -1 : tokens.length);
  });
  fc.assert(counts, { seed: 1, numRuns: 3000 });
});

test("numbers are written in decimal on both sides of every power of ten", () => {
  const values = Array.from({ length: 16 }, (_, power) => [10 ** power - 1, 10 ** power, 10 ** power + 42]).flat();
  for (const value of [...values, 1_234_567_890_123_456, 9_007_198_999_999_999, Number.MAX_SAFE_INTEGER]) {
    const writer = new ByteWriter();
    writer.digits(value);
    expect([writer.take().toString(), digitCount(value)]).toEqual([String(value), String(value).length]);
  }
});
