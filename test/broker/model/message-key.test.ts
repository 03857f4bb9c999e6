import fc from "fast-check";
import { expect, test } from "vitest";
import { Slice } from "../../../broker/model/bytes.ts";
import { compileMessageKey, MESSAGE_KEY_PATTERN } from "../../../broker/model/message-key.ts";
import { MessageRecord } from "../../../broker/model/records.ts";
import { ByteWriter } from "../../../broker/model/byte-writer.ts";
import { fuzzRuns } from "../../support/fuzzing.ts";

/** Of a stored message, whose subject, headers and body are neighbours. */
function keyOf(rule: string, subject: string, lines: string[] = [], body = ".a.b\r\nKey: body\r\n"): string {
  const headers = lines.length > 0 ? Slice.ofText(["NATS/1.0", ...lines, "", ""].join("\r\n")).byteString() : "";
  const writer = new ByteWriter();
  const at = MessageRecord.of(Slice.ofText(subject), headers, Buffer.from(body)).write(writer);
  return compileMessageKey(rule)(new MessageRecord().read(writer.region, at), new Slice()).text();
}

test("the key of `subject` is all of it, and that of `token:N` is its Nth token, or empty", () => {
  const tokens = fc.array(fc.stringMatching(/^[a-zé0-9_-]{1,4}$/), { minLength: 1, maxLength: 5 });
  const property = fc.property(tokens, fc.integer({ min: 1, max: 7 }), (parts, position) => {
    expect(keyOf("subject", parts.join("."))).toBe(parts.join("."));
    expect(keyOf(`token:${position}`, parts.join("."))).toBe(parts[position - 1] ?? "");
  });
  fc.assert(property, fuzzRuns(200));
});

test.each([
  [["Key: a"], "a"],
  [["Key:a"], "a"],
  [["Key: \t a b: c  "], "a b: c"],
  [["Other: x", "Key: first", "Key: second"], "first"],
  [["Keys: x", "My-Key: y", "Note: Key: z", "Key: é"], "é"],
  [["Key:", "Other: x"], ""],
  [["key: a"], ""],
  [[], ""],
])("header:Key finds in %j the key %j", (lines, key) => {
  expect(keyOf("header:Key", "a", lines)).toBe(key);
});

test("a rule names the subject, a token from 1 on, or a header", () => {
  const right = ["subject", "token:1", "token:999", "header:Order-Id"];
  const wrong = ["", "Subject", "subject\n", "token", "token:0", "token:01", "token:-1", "header:", "header:a b"];
  expect([...right, ...wrong, "header:a:b"].filter((rule) => MESSAGE_KEY_PATTERN.test(rule))).toEqual(right);
});
