import { ConfigError } from "./value.ts";

const BLANKS = /[^\S\n]*/y;
const COMMENT = /(?:#|\/\/).*/y;
const SPACE = /\s+/y;
const ESCAPE = /(?:\\x[\da-fA-F]{2})+|\\u[\da-fA-F]{4}|\\[^]?/g;
const ESCAPED: Readonly<Record<string, string>> = { t: "\t", n: "\n", r: "\r", '"': '"', "\\": "\\", "/": "/" };

/** A position in text of nats-server's config syntax, and the tokens that can start there. */
export class ConfScanner {
  readonly name: string;
  readonly #text: string;
  #at = 0;
  #line = 1;

  constructor(name: string, text: string) {
    this.name = name;
    this.#text = text.replace(/\r\n?/g, "\n");
  }

  get offset(): number {
    return this.#at;
  }

  get line(): number {
    return this.#line;
  }

  get place(): string {
    return `${this.name}:${this.#line}`;
  }

  /** Undefined at the end. */
  peek(): string | undefined {
    return this.#text[this.#at];
  }

  /** Moves past a match of the sticky `pattern`, if there is one here. */
  take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const text = pattern.exec(this.#text)?.[0];
    if (text === undefined) return undefined;
    this.#at += text.length;
    for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) this.#line++;
    return text;
  }

  /** Stops before the end of the line. */
  skipBlanks(): void {
    this.take(BLANKS);
    this.take(COMMENT);
  }

  skipSpace(): void {
    while (this.take(SPACE) ?? this.take(COMMENT));
  }

  /** Only double quotes take escapes. */
  quoted(): string | undefined {
    const quote = this.peek();
    if (quote !== '"' && quote !== "'") return undefined;
    const text = this.take(quote === "'" ? /'[^']*'/y : /"[^"\\]*(?:\\[^][^"\\]*)*"/y);
    if (text === undefined) this.fail(`the ${quote} here is never closed`);
    return quote === "'" ? text.slice(1, -1) : this.unescape(text.slice(1, -1));
  }

  unescape(text: string): string {
    return text.replace(ESCAPE, (escape) => {
      if (escape.length === 6 && escape[1] === "u") return String.fromCharCode(parseInt(escape.slice(2), 16));
      if (escape.length > 2) return Buffer.from(escape.replaceAll("\\x", ""), "hex").toString();
      return ESCAPED[escape[1]] ?? this.fail("unknown escape after a backslash; write \\\\ or use single quotes");
    });
  }

  fail(problem: string): never {
    throw new ConfigError(`${this.place}: Parse error: ${problem}.`);
  }
}
