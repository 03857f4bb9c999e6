import { CST, isAlias, isMap, isNode, isScalar, isSeq, Lexer, LineCounter, parseAllDocuments, Parser } from "yaml";
import type { Node, YAMLMap } from "yaml";
import { MAX_CONFIG_BYTES, MAX_CONFIG_DEPTH, readSourceFile, refuseDepth, refuseSize } from "./source-files.ts";
import { ConfigError, refuse, type Entry, type Value } from "./value.ts";

/** Reads a YAML file that has the same keys as one in nats-server's syntax. */
export function readYamlFile(path: string): Entry[] {
  const text = readSourceFile(path, "--config");
  const lines = new LineCounter();
  const placeOf = (offset: number): string => `${path}:${lines.linePos(offset).line}`;
  refuseDeepNesting(path, text);
  const documents = parseAllDocuments(text, { lineCounter: lines, prettyErrors: false, uniqueKeys: false });
  const [problem] = documents.flatMap((document) => [...document.errors, ...document.warnings]);
  if (problem) throw new ConfigError(`${placeOf(problem.pos[0])}: Parse error: ${problem.message}.`);
  const [root, another] = documents.map((document) => document.contents).filter((node) => !isEmpty(node));
  if (another) throw new ConfigError(`${placeOf(another.range[0])}: a config is one document, and this is a second.`);
  if (!root) return [];
  if (!isMap(root)) throw new ConfigError(`${placeOf(root.range[0])}: expected keys with values, such as port: 4222.`);
  return new YamlConverter(placeOf).entries(root);
}

/** The library builds its tree by recursion, so depth is checked on its parser's stack beforehand. */
function refuseDeepNesting(path: string, text: string): void {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const parser = new Parser(lines.addNewLine);
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.filter(CST.isCollection).length > MAX_CONFIG_DEPTH) {
      refuseDepth(`${path}:${lines.linePos(parser.offset).line}`);
    }
  }
}

function isEmpty(node: unknown): boolean {
  return !isNode(node) || (isScalar(node) && node.value === null);
}

class YamlConverter {
  readonly #placeOf: (offset: number) => string;
  readonly #anchors = new Map<string, { value: Value; cost: number }>();
  /** Values made so far, counting those under an alias again for each use. */
  #cost = 0;

  constructor(placeOf: (offset: number) => string) {
    this.#placeOf = placeOf;
  }

  entries(map: YAMLMap): Entry[] {
    return map.items.map(({ key, value }) => {
      const place = this.#placeOf((isNode(key) ? key : map).range?.[0] ?? 0);
      if (!isScalar(key)) throw new ConfigError(`${place}: a key must be plain text.`);
      const name = String(key.source);
      return { key: name, value: this.#value(value, `${place}: ${name}`), referenced: isNode(value) && !!value.anchor };
    });
  }

  #value(node: unknown, source: string): Value {
    if (!isNode(node) || isEmpty(node)) refuse({ source }, "has no value");
    const costBefore = this.#cost++;
    const value = this.#convert(node, source);
    if (this.#cost > MAX_CONFIG_BYTES) refuseSize(source);
    if (node.anchor) this.#anchors.set(node.anchor, { value, cost: this.#cost - costBefore });
    return value;
  }

  #convert(node: Node, source: string): Value {
    if (isMap(node)) return { kind: "map", source, entries: this.entries(node) };
    if (isSeq(node)) return { kind: "list", source, items: node.items.map((item) => this.#value(item, source)) };
    if (!isAlias(node)) return { kind: "scalar", source, text: String(node.source) };
    const anchor = this.#anchors.get(node.source) ?? refuse({ source }, `uses *${node.source}, which is not set above`);
    this.#cost += anchor.cost;
    return { ...anchor.value, source };
  }
}
