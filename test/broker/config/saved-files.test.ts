import { describe, expect, test } from "vitest";
import { load, refusalOf } from "./load.ts";

const FORMATS = {
  "js.conf": (port: string, size: string) => `port: ${port}\njetstream {\n  max_file_store: ${size}\n}\n`,
  "js.yaml": (port: string, size: string) => `port: ${port}\njetstream:\n  max_file_store: ${size}\n`,
  "js.env": (port: string, size: string) => `MILLRACE_PORT=${port}\n\nMILLRACE_MAX_FILE_STORE=${size}\n`,
};

describe.each(Object.entries(FORMATS))("%s", (name, write) => {
  async function valuesOf(text: string) {
    const { broker, warnings } = await load({ files: { [name]: text } });
    return [broker.clients.listen.port, broker.streams?.maxStorageBytes, ...warnings];
  }

  test.each<[string, string]>([
    ["CRLF", write("4333", "1Gi").replaceAll("\n", "\r\n")],
    ["CR alone, after a comment", `# top\n${write("4333", "1Gi")}`.replaceAll("\n", "\r")],
    ["a byte order mark", `\uFEFF${write("4333", "1Gi")}`],
    ["comments", `# top\n${write("4333 # here", "1Gi # and here")}  # end`],
    ["no final line break", write("4333", "1Gi").trimEnd()],
    ["quotes", write('"4333"', "'1073741824'")],
    ["1GB", write("4333", "1GB")],
    ["1gib in quotes", write("4333", '"1gib"')],
  ])("reads the same with %s", async (_, text) => {
    expect(await valuesOf(text)).toEqual([4333, 2 ** 30]);
  });

  test.each(["1G", "1g"])("%s is a power of 1000", async (size) => {
    expect(await valuesOf(write("4333", size))).toEqual([4333, 1e9]);
  });

  test("a wrong value is named with its file and line, also after a byte order mark and CRLF", async () => {
    const text = `\uFEFF${write("4333", "lots").replaceAll("\n", "\r\n")}`;
    expect(await refusalOf({ files: { [name]: text } })).toMatch(new RegExp(`^${name}:3: \\w+ must be a size`));
  });
});

test("empty YAML documents are passed over", async () => {
  const { broker } = await load({ files: { "js.yaml": "---\n# none\n---\nport: 4333\n---\n" } });
  expect(broker.clients.listen.port).toBe(4333);
});

test("quotes that change a size, as they do in nats-server, draw a warning", async () => {
  const { broker, warnings } = await load('ping_interval: "2m"\njetstream { max_file_store: "1G" }');
  expect(broker.streams?.maxStorageBytes).toBe(2 ** 30);
  expect(warnings).toEqual([expect.stringMatching(/^js.conf:2: max_file_store is 1Gi, in powers of 1024/)]);
});

describe("an env file", () => {
  test.each([
    ["MILLRACE_TOKEN s3cret", "expected NAME=value, or a comment that begins with #"],
    ["set MILLRACE_TOKEN=s3cret", "expected NAME=value, or a comment that begins with #"],
    ['MILLRACE_TOKEN="s3cret', "the quote that opens the value must also end it"],
  ])("with the line %s is refused, rather than leave the broker open", async (line, problem) => {
    const text = `NOTE='two\nlines'\n${line}\nMILLRACE_PORT=1\n`;
    expect(await refusalOf({ files: { "a.env": text } })).toBe(`a.env:3: ${problem}.`);
  });

  test.each([
    "export MILLRACE_PORT=4333",
    "  MILLRACE_PORT = 4333",
    "MILLRACE_PORT: 4333",
    "EMPTY=\nMILLRACE_PORT=`4333`",
  ])("may say %j", async (text) => {
    expect((await load({ files: { "a.env": text } })).broker.clients.listen.port).toBe(4333);
  });

  test("in another encoding is refused, rather than read as another password", async () => {
    const files = { "a.env": Buffer.from("MILLRACE_TOKEN=café\n", "latin1") };
    expect(await refusalOf({ files })).toBe("a.env is not UTF-8 text; save it as UTF-8.");
  });

  test("is blamed only for the value that counts", async () => {
    const files = { "a.env": "MILLRACE_PORT=1", "b.env": "\nMILLRACE_PORT=x" };
    expect(await refusalOf({ files })).toMatch(/^b.env:2: MILLRACE_PORT must/);
    expect(await refusalOf({ files, environment: { MILLRACE_PORT: "y" } })).toMatch(/^MILLRACE_PORT must/);
  });
});
