import { expect, test } from "vitest";
import { planFounding, type Standing } from "../../../broker/cluster/founding.ts";

const empty = (view: string, willing = true): Standing => ({ clusterId: "", willing, view: view.split("") });
const member: Standing = { clusterId: "old", willing: false, view: [] };

test.each<[string, Parameters<typeof planFounding>, string]>([
  ["the lowest id founds when all agree", ["a", empty("abc"), [empty("abc"), empty("abc")]], "found"],
  ["the others wait for it", ["b", empty("abc"), [empty("abc"), empty("abc")]], "wait"],
  ["not while a peer has yet to speak", ["a", empty("abc"), [empty("abc")]], "wait"],
  ["not while a peer sees other brokers", ["a", empty("ab"), [empty("abc")]], "wait"],
  ["not while a peer may not found", ["a", empty("ab"), [empty("ab", false)]], "wait"],
  ["a wiped broker joins the cluster that exists", ["a", empty("abc"), [empty("abc"), member]], "join"],
])("%s", (_, given, expected) => {
  expect(planFounding(...given).kind).toBe(expected);
});
