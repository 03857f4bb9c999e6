import { bindingId, type Binding } from "../../model/amqp/topology.ts";
import type { ByteString } from "../../model/bytes.ts";

class Level {
  readonly children: Map<ByteString, Level> = new Map();
  readonly bindings: Map<string, Binding> = new Map();
  /** The last step of a match that reached it. */
  reachedIn = 0;
  readonly parent: Level | undefined;
  readonly word: ByteString;

  constructor(parent: Level | undefined, word: ByteString) {
    this.parent = parent;
    this.word = word;
  }
}

/** `*` is one word and `#` any number, anywhere. All patterns advance together, so that many `#` cost no more than one each. */
export class TopicMatcher {
  readonly #root = new Level(undefined, "");
  #step = 0;

  add(binding: Binding): void {
    this.#levelOf(binding.key).bindings.set(bindingId(binding), binding);
  }

  remove(binding: Binding): void {
    let level = this.#levelOf(binding.key);
    level.bindings.delete(bindingId(binding));
    for (; level.parent && level.bindings.size + level.children.size === 0; level = level.parent) {
      level.parent.children.delete(level.word);
    }
  }

  match(key: ByteString, _: unknown, visit: (binding: Binding) => void): void {
    let reached: Level[] = [];
    this.#step++;
    this.#reach(this.#root, reached);
    for (const word of wordsOf(key)) {
      const before = reached;
      reached = [];
      this.#step++;
      for (const level of before) {
        if (level.word === "#") this.#reach(level, reached);
        this.#reach(level.children.get(word), reached);
        this.#reach(level.children.get("*"), reached);
      }
    }
    for (const level of reached) level.bindings.forEach((binding) => visit(binding));
  }

  #reach(first: Level | undefined, reached: Level[]): void {
    for (let level = first; level && level.reachedIn !== this.#step; level = level.children.get("#")) {
      level.reachedIn = this.#step;
      reached.push(level);
    }
  }

  #levelOf(pattern: ByteString): Level {
    let level = this.#root;
    for (const word of wordsOf(pattern)) {
      const child = level.children.get(word) ?? new Level(level, word);
      level.children.set(word, child);
      level = child;
    }
    return level;
  }
}

function wordsOf(key: ByteString): ByteString[] {
  return key === "" ? [] : key.split(".");
}
