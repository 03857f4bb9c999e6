interface Node {
  owner: string | undefined;
  children: Map<string, Node>;
}

const newNode = (): Node => ({ owner: undefined, children: new Map() });

/** Which stream takes which filter, by token, so that a new stream is not compared with every other. */
export class SubjectClaims {
  readonly #root = newNode();

  add(filter: string, owner: string): void {
    let node = this.#root;
    for (const token of filter.split(".")) {
      const child = node.children.get(token) ?? newNode();
      node.children.set(token, child);
      node = child;
    }
    node.owner = owner;
  }

  remove(filter: string): void {
    const tokens = filter.split(".");
    const path = [this.#root];
    for (const token of tokens) path.push(path[path.length - 1].children.get(token) ?? newNode());
    path[tokens.length].owner = undefined;
    for (let depth = tokens.length; depth > 0; depth--) {
      if (path[depth].owner !== undefined || path[depth].children.size > 0) break;
      path[depth - 1].children.delete(tokens[depth - 1]);
    }
  }

  /** The owners of the filters that match a subject which this one matches too. */
  overlapping(filter: string): Set<string> {
    const tokens = filter.split(".");
    const owners = new Set<string>();
    const pending: [Node, number][] = [[this.#root, 0]];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const [{ owner, children }, depth] = next;
      if (depth === tokens.length && owner !== undefined) owners.add(owner);
      const token = tokens.at(Math.min(depth, tokens.length - 1)) as string;
      if (depth === tokens.length && token !== ">") continue;
      const keys = token === "*" || token === ">" ? children.keys() : [token, "*", ">"];
      for (const key of keys) {
        const child = children.get(key);
        if (child) pending.push([child, key === ">" ? tokens.length : Math.min(depth + 1, tokens.length)]);
      }
    }
    return owners;
  }
}
