import { makeInformer, type Informer, type KubernetesObject, type ObjectCache } from "@kubernetes/client-node";
import type { Logger } from "pino";
import type { Live } from "../resources.ts";
import { collectionPath, type KubeApi } from "./api.ts";
import type { ObjectType } from "./object-types.ts";

const RESTART_DELAY_MS = 2000;

/** Every object of one type, kept current by a watch that restarts itself. */
export class Watched<Item extends Live> {
  readonly #informer: Informer<KubernetesObject> & ObjectCache<KubernetesObject>;
  readonly #listed: Promise<void>;

  constructor(api: KubeApi, type: ObjectType, logger: Logger, labelSelector?: string) {
    const list = (): Promise<{ items: KubernetesObject[] }> => api.list(type, undefined, labelSelector);
    let announceListed = (): void => {};
    this.#listed = new Promise((resolve) => (announceListed = resolve));
    const listAndAnnounce = async (): ReturnType<typeof list> => {
      const objects = await list();
      // By then the informer has taken the list in.
      setImmediate(announceListed);
      return objects;
    };
    this.#informer = makeInformer(api.config, collectionPath(type), listAndAnnounce, labelSelector);
    this.#informer.on("error", (error: Error) => {
      logger.warn({ cause: error.message }, `The watch of ${type.plural} failed and will be restarted`);
      setTimeout(() => void this.#informer.start(), RESTART_DELAY_MS);
    });
  }

  /** Resolves once the first list is in. */
  async start(): Promise<void> {
    await this.#informer.start();
    await this.#listed;
  }

  get(namespace: string, name: string): Item | undefined {
    return this.#informer.get(name, namespace) as Item | undefined;
  }

  list(namespace: string): readonly Item[] {
    return this.#informer.list(namespace) as unknown as readonly Item[];
  }

  /** Reports additions, removals, and the updates that change what `essence` returns. */
  onChange(essence: (item: Item) => unknown, changed: (item: Item) => void): void {
    const seen = new Map<string, string>();
    const keyOf = ({ metadata }: Item): string => `${metadata.namespace}/${metadata.name}`;
    const updated = (object: KubernetesObject): void => {
      const item = object as unknown as Item;
      const now = JSON.stringify([item.metadata.uid, essence(item)]);
      if (seen.get(keyOf(item)) === now) return;
      seen.set(keyOf(item), now);
      changed(item);
    };
    this.#informer.on("add", updated);
    this.#informer.on("update", updated);
    this.#informer.on("delete", (object) => {
      const item = object as unknown as Item;
      seen.delete(keyOf(item));
      changed(item);
    });
  }
}
