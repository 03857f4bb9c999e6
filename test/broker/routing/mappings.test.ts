import { expect, test } from "vitest";
import type { SubjectMapping } from "../../../broker/config/config.ts";
import { Slice } from "../../../broker/model/bytes.ts";
import { Mappings } from "../../../broker/routing/mappings.ts";
import { startTestBroker } from "../../support/brokers.ts";
import { RawClient } from "../../support/raw-client.ts";

function mapping(source: string, ...destinations: [string, number, string?][]): SubjectMapping {
  return { source, destinations: destinations.map(([subject, weight, cluster]) => ({ subject, weight, cluster })) };
}

/** Where a hundred evenly spread draws end up. */
function shares(mappings: SubjectMapping[], subject: string, cluster?: string): Record<string, number> {
  const compiled = new Mappings(mappings, cluster);
  const counts: Record<string, number> = {};
  for (let draw = 0; draw < 100; draw++) {
    const slice = Slice.ofText(subject);
    const outcome = compiled.apply(slice, () => (draw + 0.5) / 100) ? slice.text() : "dropped";
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
}

test("weights split the traffic, and the rest keeps its subject", () => {
  expect(shares([mapping("api.*", ["v1.$1", 70], ["v2.{{wildcard(1)}}", 20])], "api.get")).toEqual({
    "v1.get": 70,
    "v2.get": 20,
    "api.get": 10,
  });
});

test("naming the source as a destination drops the rest", () => {
  expect(shares([mapping("lossy.>", ["lossy.>", 25])], "lossy.a")).toEqual({ "lossy.a": 25, dropped: 75 });
});

test("destinations for this cluster replace the general ones", () => {
  const mappings = [mapping("a", ["anywhere", 100], ["west", 100, "west"])];
  expect(shares(mappings, "a", "west")).toEqual({ west: 100 });
  expect(shares(mappings, "a", "east")).toEqual({ anywhere: 100 });
});

test("only the first matching mapping applies", () => {
  expect(shares([mapping("x", ["y", 100]), mapping("a", ["b", 100]), mapping("*", ["c", 100])], "a")).toEqual({
    b: 100,
  });
});

test.each([
  [mapping("a..b", ["c", 100]), "not a valid subject"],
  [mapping("a", ["b", 60], ["c", 60]), "more than 100%"],
  [mapping("a", ["b", 10], ["b", 10]), "twice"],
  [mapping("a.*", ["b.$2", 100]), "a.* is an invalid mapping"],
])("%j ends the start", async (invalid, words) => {
  await expect(startTestBroker({ streams: false, mappings: [invalid] })).rejects.toThrow(words);
});

test("subscribers get the mapped subject and not the published one", async () => {
  const { broker } = await startTestBroker({ streams: false, mappings: [mapping("in.*.*", ["out.$2.$1", 100])] });
  const client = await RawClient.connect(broker.clientAddress);
  expect(await client.exchange("SUB in.> 1\r\nSUB out.> 2\r\nPUB in.a.b r 1\r\nx\r\n")).toBe(
    "MSG out.b.a 2 r 1\r\nx\r\n",
  );
});
