import { join } from "node:path";
import { expect, test } from "vitest";
import { FILES, read } from "./markdown.ts";

const page = read("docs/architecture.md");

test("every class, function and method that the architecture links to is declared in that file", () => {
  const links = [...page.matchAll(/\[`([\w.]+)`\]\((\S+?\.ts)\)/g)];
  const stale = links.filter(([, name, file]) => {
    const [owner, method] = name.split(".");
    const declaration = new RegExp(`^(export )?(async )?(class|function|const) ${owner}\\b[^]*?^}`, "m");
    const body = declaration.exec(read(join("docs", file)))?.[0];
    return body === undefined || (method !== undefined && !new RegExp(`^  ${method}[(<]`, "m").test(body));
  });
  expect(links).not.toEqual([]);
  expect(stale.map(([link]) => link)).toEqual([]);
});

test("the layout names every folder of the broker", () => {
  const folders = new Set(FILES.flatMap((file) => /^broker\/([^/]+)\//.exec(file)?.[1] ?? []));
  const rows = page.split("\n").filter((line) => line.startsWith("| `"));
  const named = rows.flatMap((row) => [...row.split("|")[1].matchAll(/([\w-]+)`/g)].map(([, name]) => name));
  expect(folders).toContain("model");
  expect([...folders].filter((folder) => !named.includes(folder))).toEqual([]);
});
