import { expect, test } from "vitest";
import { parseJson, RawJson, writeJson } from "../../../broker/model/json.ts";

test.each([2n ** 53n + 1n, -(2n ** 53n) - 1n, 10n ** 16n + 1n, 2n ** 63n - 1n])(
  "%s stays exact wherever it stands",
  (big) => {
    for (const value of [big, [big], [1, big], { nested: { big } }]) expect(parseJson(writeJson(value))).toEqual(value);
    expect(parseJson(`{ "big" :\n ${big} }`)).toEqual({ big });
  },
);

test("safe integers stay numbers, and digits in a string stay text", () => {
  const value = [Number.MAX_SAFE_INTEGER, 1.8e15, ":12345678901234567890"];
  expect(parseJson(writeJson(value))).toEqual(value);
});

test("JSON that is written already is not quoted", () => {
  expect(writeJson({ counts: new RawJson('{"a":1}') })).toBe('{"counts":{"a":1}}');
});
