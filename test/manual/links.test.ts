import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { anchorsOf, FILES, PAGES, read } from "./markdown.ts";

const INDEX = "docs/README.md";
const WITH_SCHEME = /^[a-z]+:/;

/** The target is a path from the repository's root, with or without an anchor. */
function resolves(target: string): boolean {
  const [path, anchor] = target.split("#");
  if (anchor === undefined) return FILES.some((file) => file === path || file.startsWith(join(path, "/")));
  return anchorsOf(PAGES.get(path) ?? []).includes(anchor);
}

function relativeLinksOf(page: string): { place: string; target: string }[] {
  return PAGES.get(page)!.flatMap(({ url, position }) => {
    if (url === undefined || WITH_SCHEME.test(url)) return [];
    const target = url.startsWith("#") ? page + url : join(dirname(page), url);
    return [{ place: `${page}:${position.start.line}`, target }];
  });
}

test("every relative link in a Markdown file leads to a file, and to a heading if it names one", () => {
  const links = [...PAGES.keys()].flatMap(relativeLinksOf);
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(({ target }) => !resolves(target))).toEqual([]);
});

test("every page of the manual that source, chart or examples mention exists, with its heading", () => {
  const mentions = FILES.filter((path) => !PAGES.has(path)).flatMap((place) =>
    [...read(place).matchAll(/\bdocs\/[\w-]+\.md(#[\w-]+)?/g)].map(([target]) => ({ place, target })),
  );
  expect(mentions).not.toEqual([]);
  expect(mentions.filter(({ target }) => !resolves(target))).toEqual([]);
});

test("the index links to every page of the manual", () => {
  const linked = relativeLinksOf(INDEX).map(({ target }) => target);
  const pages = [...PAGES.keys()].filter((path) => path.startsWith("docs/") && path !== INDEX);
  expect(pages.filter((page) => !linked.includes(page))).toEqual([]);
});
