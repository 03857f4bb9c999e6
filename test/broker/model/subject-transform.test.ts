import { expect, test } from "vitest";
import { Slice } from "../../../broker/model/bytes.ts";
import { compileTransform } from "../../../broker/model/subject-transform.ts";

test.each([
  ["a.*.*", "b.$2.{{ Wildcard(1) }}", "a.x.y", "b.y.x"],
  ["a.*.>", "b.>", "a.x.y.z", "b.y.z"],
  ["", "copy.>", "a.x", "copy.a.x"],
  ["a.*", "", "a.x", "a.x"],
  ["a.*", "b.$KV", "a.x", "b.$KV"],
  ["a.*", "b.$1", "c.x", undefined],
  ["*", "{{splitFromLeft(1,2)}}", "12345", "12.345"],
  ["*", "{{splitFromRight(1,2)}}", "12345", "123.45"],
  ["*", "{{splitFromRight(1,5)}}", "12345", "12345"],
  ["*", "{{sliceFromLeft(1,2)}}", "12345", "12.34.5"],
  ["*", "{{sliceFromRight(1,2)}}", "12345", "1.23.45"],
  ["*", "{{sliceFromRight(1,2)}}", "1234", "12.34"],
  ["*", "{{left(1,2)}}.{{right(1,2)}}", "12345", "12.45"],
  ["*", "x.{{split(1,-)}}", "-a--b-", "x.a.b"],
  // FNV-1a of "foobar" is 0xbf9cf968, which is 3214735720.
  ["*.*", "{{partition(1000,1,2)}}", "foo.bar", "720"],
  ["foobar", "{{partition(1000)}}", "foobar", "720"],
])("%j to %j makes %s into %s", (source, destination, subject, expected) => {
  expect(compileTransform({ source, destination })(Slice.ofText(subject))?.text()).toBe(expected);
});

test("random uses every bucket and no other", () => {
  const transform = compileTransform({ source: "a", destination: "{{random(3)}}" });
  const drawn = Array.from({ length: 100 }, () => transform(Slice.ofText("a"))?.text());
  expect(new Set(drawn)).toEqual(new Set(["0", "1", "2"]));
});

test.each([
  ["a..b", "c", "invalid subject"],
  ["a.>", "b", "invalid subject"],
  ["a.*", "b.*", "invalid subject"],
  ["a.*", "b..c", "invalid transform"],
  ["a.*", "$2", "wildcard index out of range"],
  ["a.*", "{{upper(1)}}", "unknown function"],
  ["a.*", "{{constructor(1)}}", "unknown function"],
  ["a.*", "{{wildcard()}}", "not enough arguments"],
  ["a.*", "{{left(1,2,3)}}", "too many arguments"],
  ["a.*", "{{partition(many,1)}}", "argument is invalid"],
])("%s to %s is refused", (source, destination, reason) => {
  expect(() => compileTransform({ source, destination })).toThrow(reason);
});
