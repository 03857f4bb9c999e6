import { expect, test } from "vitest";
import { withPlainFlags } from "../../../broker/cli/serve.ts";

test.each([
  ["-p 1 --p 2 -port=3 --port 4", "--port=1 --port=2 --port=3 --port=4"],
  ["-js -sd -dir -m -1", "--jetstream=true --store_dir=-dir --http_port=-1"],
  ["-js=false -DV", "--jetstream=false --trace=true"],
  ["--pass a=b -auth=c=d", "--pass=a=b --auth=c=d"],
  ["-version -h help", "--version -h --help"],
  ["-pasword=secret", "--pasword"],
  ["--password secret -p 1", "--password --port=1"],
])("%s is read as %s", (given, plain) => {
  expect(withPlainFlags(given.split(" "))).toEqual(plain.split(" "));
});

test.each([
  ["-js false", "The argument after --jetstream belongs to no flag"],
  ["--pass two words", "The argument after --pass belongs to no flag"],
  ["js.conf", "a config file follows -c"],
])("the stray argument in %s is refused", (given, sentence) => {
  expect(() => withPlainFlags(given.split(" "))).toThrow(sentence);
});
