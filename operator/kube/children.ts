import { LRUCache } from "lru-cache";
import type { Child } from "../objects/child.ts";
import type { Live } from "../resources.ts";
import type { KubeApi } from "./api.ts";
import { BUILT_IN } from "./object-types.ts";

/** Past this, the only cost is an apply that changes nothing. */
const MAX_REMEMBERED_CHILDREN = 10_000;

/** Keeps the objects that a cluster is made of as they were built, and writes nothing while they are. */
export class Children {
  readonly #api: KubeApi;
  readonly #applied = new LRUCache<string, string>({ max: MAX_REMEMBERED_CHILDREN });

  constructor(api: KubeApi) {
    this.#api = api;
  }

  /** Resolves to the object as it is afterwards. */
  async keep<Shape>(child: Child, live: Live<Shape> | undefined): Promise<Live<Shape>> {
    if (live && this.#applied.get(live.metadata.uid) === stateOf(child, live)) return live;
    const applied = await this.#api.apply<Live<Shape>>(BUILT_IN[child.kind], child.metadata, child);
    this.#applied.set(applied.metadata.uid, stateOf(child, applied));
    return applied;
  }
}

/** Where there is a generation, it leaves out the writes that only touch status. */
function stateOf(child: Child, { metadata }: Live): string {
  return JSON.stringify([child, metadata.generation ?? metadata.resourceVersion, metadata.labels]);
}
