import fc from "fast-check";
import { expect, test } from "vitest";
import { Parser } from "../../../broker/nats/parser.ts";
import { fuzzRuns } from "../../support/fuzzing.ts";

function parse(chunks: string[]): unknown[][] {
  const seen: unknown[][] = [];
  const record =
    (name: string) =>
    (...values: unknown[]) =>
      void seen.push([name, ...values]);
  const parser = new Parser(
    {
      connect: (json) => record("connect")(json.trim()),
      publish: ({ subject, reply, payload, headerLength }) =>
        record("publish")(subject.byteString(), reply.byteString(), headerLength, payload.byteString()),
      subscribe: record("subscribe"),
      unsubscribe: record("unsubscribe"),
      ping: record("ping"),
      pong: record("pong"),
      violation: record("violation"),
    },
    { maxPayloadBytes: 32, maxControlLineBytes: 24 },
  );
  parser.admitted = parser.headersAllowed = true;
  for (const chunk of chunks) parser.feed(Buffer.from(chunk, "latin1"));
  return seen;
}

function cut(text: string, points: number[]): string[] {
  const bounds = [0, ...points.toSorted((left, right) => left - right), text.length];
  return bounds.slice(1).map((end, position) => text.slice(bounds[position], end));
}

const SCRIPT: [wire: string, operation?: unknown[]][] = [
  ['CONNECT {"name":"a b"}\r\n', ["connect", '{"name":"a b"}']],
  ["PUB a 0\r\n\r\n", ["publish", "a", "", 0, ""]],
  ["pub\ta.\xff  inbox \t8\nPING\r\n\r\n\r\n", ["publish", "a.\xff", "inbox", 0, "PING\r\n\r\n"]],
  ["HPUB b r 12 14\r\nNATS/1.0\r\n\r\nhi\r\n", ["publish", "b", "r", 12, "NATS/1.0\r\n\r\nhi"]],
  ["SUB a.* sid\r\n", ["subscribe", "a.*", "", "sid"]],
  ["Sub > workers 2\n", ["subscribe", ">", "workers", "2"]],
  ["UNSUB 2 10\r\n", ["unsubscribe", "2", 10]],
  ["UNSUB sid\r\n", ["unsubscribe", "sid", 0]],
  ["+OK\r\n"],
  ["PINGxyz\r\n", ["ping"]],
  ["pong\n", ["pong"]],
];

test("operations come out the same wherever the bytes are cut in three", () => {
  const wire = SCRIPT.map(([text]) => text).join("");
  const expected = JSON.stringify(SCRIPT.flatMap(([, operation]) => (operation ? [operation] : [])));
  for (let first = 0; first <= wire.length; first++) {
    for (let second = first; second <= wire.length; second++) {
      expect(JSON.stringify(parse(cut(wire, [first, second])))).toBe(expected);
    }
  }
  expect(JSON.stringify(parse(wire.split("")))).toBe(expected);
});

test.each([
  ["\r\n", "unknownOperation"],
  [" PING\r\n", "unknownOperation"],
  ["PUBLISH a 1\r\n", "unknownOperation"],
  ["PUB a 1\r\nxy\r\n", "unknownOperation"],
  ["PUB a 1\r\nx\n", "unknownOperation"],
  ["PUB a 33\r\n", "payloadTooLarge"],
  ["PUB a -1\r\n", "malformedArguments"],
  ["PUB a b c 1\r\n", "malformedArguments"],
  ["HPUB a 5 4\r\n", "malformedArguments"],
  ["SUB a\r\n", "malformedArguments"],
  [`SUB ${"a".repeat(23)} 1\r\n`, "controlLineTooLong"],
  [`PUB ${"a".repeat(40)}`, "controlLineTooLong"],
])("%j is refused at every split point, and nothing after it is parsed", (text, violation) => {
  const wire = `PING\r\n${text}PING\r\n`;
  for (let point = 0; point <= wire.length; point++) {
    expect(parse(cut(wire, [point]))).toEqual([["ping"], ["violation", violation]]);
  }
});

test("a control line and a payload of exactly the limit pass", () => {
  const subject = "a".repeat(21);
  const payload = "x".repeat(32);
  expect(parse([`PUB ${subject} 32\r\n${payload}\r\n`])).toEqual([["publish", subject, "", 0, payload]]);
});

test("damaged input means the same however it is cut", () => {
  const noise = fc.constantFrom("PUB ", "HPUB ", "a", " ", "\t", "1", "2", "\r", "\n", "\r\n", "\x00", "\xa0", "!");
  const piece = fc.oneof(fc.constantFrom(...SCRIPT.map(([text]) => text)), noise);
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 20 }), fc.array(fc.nat()), (pieces, points) => {
      const wire = pieces.join("");
      const chunks = cut(
        wire,
        points.map((point) => point % (wire.length + 1)),
      );
      expect(parse(chunks)).toEqual(parse([wire]));
    }),
    fuzzRuns(2000),
  );
});
