import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parsers } from "prettier/plugins/markdown";
import { REPOSITORY } from "../support/program.ts";

/** The parts of an mdast node that the tests read. */
export interface MarkdownNode {
  type: string;
  value?: string;
  url?: string;
  lang?: string;
  children?: MarkdownNode[];
  position: { start: { line: number } };
}

/** What is committed or would be, by path from the repository's root. */
export const FILES = execFileSync("git", ["ls-files", "--cached", "--others", "--exclude-standard", "-z"], {
  cwd: REPOSITORY,
  encoding: "utf8",
})
  .split("\0")
  .filter((path) => path !== "" && existsSync(join(REPOSITORY, path)));

export function read(path: string): string {
  return readFileSync(join(REPOSITORY, path), "utf8");
}

/** Each Markdown file's nodes, in the order of the text. */
export const PAGES = new Map<string, MarkdownNode[]>();
for (const path of FILES.filter((name) => name.endsWith(".md"))) {
  PAGES.set(path, flatten(await parsers.markdown.parse(read(path), {} as never)));
}

/** Every page's fenced blocks in one language, each with the "file:line" where it starts. */
export function blocksIn(language: string): { place: string; text: string }[] {
  return [...PAGES].flatMap(([path, nodes]) =>
    nodes
      .filter((node) => node.type === "code" && node.lang === language)
      .map((node) => ({ place: `${path}:${node.position.start.line}`, text: node.value! })),
  );
}

/** As GitHub derives them from the headings, numbering those that repeat. */
export function anchorsOf(nodes: MarkdownNode[]): string[] {
  const counts = new Map<string, number>();
  return nodes
    .filter((node) => node.type === "heading")
    .map((heading) => {
      const text = flatten(heading).map((node) => node.value ?? "");
      const anchor = text
        .join("")
        .toLowerCase()
        .replace(/[^\p{L}\p{N}_ -]/gu, "")
        .replaceAll(" ", "-");
      const earlier = counts.get(anchor) ?? 0;
      counts.set(anchor, earlier + 1);
      return earlier === 0 ? anchor : `${anchor}-${earlier}`;
    });
}

function flatten(node: MarkdownNode): MarkdownNode[] {
  return [node, ...(node.children ?? []).flatMap(flatten)];
}
