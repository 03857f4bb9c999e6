import type { KubeConfig, V1Status } from "@kubernetes/client-node";
import type { IncomingMessage } from "node:http";
import { Agent, request, type RequestOptions } from "node:https";
import { createInterface } from "node:readline";
import { json, text } from "node:stream/consumers";
import { responseTo } from "../../broker/http-client/response.ts";
import type { ObjectType } from "./object-types.ts";

export class KubeError extends Error {
  readonly status: number;
  /** The API server's codes for what went wrong, such as NamespaceTerminating. */
  readonly causes: readonly string[];

  constructor(status: number, { message, details }: V1Status) {
    super(message);
    this.status = status;
    this.causes = details?.causes?.flatMap(({ reason }) => reason ?? []) ?? [];
  }
}

export function isKubeError(error: unknown, status: number): boolean {
  return error instanceof KubeError && error.status === status;
}

export const FORBIDDEN = 403;
export const CONFLICT = 409;
export const NOT_FOUND = 404;
export const GONE = 410;

const FIELD_MANAGER = "millrace-operator";
const REQUEST_TIMEOUT_MS = 30_000;
const PAGE_SIZE = 500;

interface Named {
  /** Left out for a type that is not namespaced. */
  namespace?: string;
  name: string;
}

export interface DeleteOptions {
  /** Deletes only the object with this uid, and not a successor of the same name. */
  uid?: string;
  gracePeriodSeconds?: number;
  propagationPolicy?: "Orphan" | "Background" | "Foreground";
}

export type WatchEvent<Item> =
  { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: Item } | { type: "ERROR"; object: V1Status };

export interface WatchOptions {
  labelSelector: string;
  resourceVersion: string;
  timeoutSeconds: number;
}

export interface ObjectList<Item> {
  metadata: { resourceVersion: string; continue?: string };
  items: Item[];
}

function collectionPath({ apiVersion, plural }: ObjectType, namespace?: string): string {
  const root = apiVersion.includes("/") ? "apis" : "api";
  return `/${root}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ""}/${plural}`;
}

function objectPath(type: ObjectType, { namespace, name }: Named): string {
  return `${collectionPath(type, namespace)}/${name}`;
}

/** Plain JSON to and from the API server. The client library's typed calls would drop fields that they do not know. */
export class KubeApi {
  readonly #config: KubeConfig;
  readonly #server: string;
  /** The library makes an agent, and so a TLS handshake, for each request. Only a proxy needs that one. */
  readonly #agent: Agent | undefined;

  constructor(config: KubeConfig) {
    const cluster = config.getCurrentCluster();
    if (!cluster?.server.startsWith("https:")) {
      throw new Error("Found no Kubernetes API server: run in a pod, or set KUBECONFIG.");
    }
    this.#config = config;
    this.#server = cluster.server;
    this.#agent = cluster.proxyUrl ? undefined : new Agent({ keepAlive: true });
  }

  async find<Found>(type: ObjectType, named: Named): Promise<Found | undefined> {
    try {
      return await this.#send<Found>("GET", objectPath(type, named));
    } catch (error) {
      if (isKubeError(error, NOT_FOUND)) return undefined;
      throw error;
    }
  }

  async list<Item>(type: ObjectType, namespace?: string, labelSelector: string = ""): Promise<ObjectList<Item>> {
    const items: Item[] = [];
    const query = new URLSearchParams({ labelSelector, limit: String(PAGE_SIZE) });
    for (;;) {
      const page = await this.#send<ObjectList<Item>>("GET", `${collectionPath(type, namespace)}?${query.toString()}`);
      items.push(...page.items);
      if (!page.metadata.continue) return { metadata: page.metadata, items };
      query.set("continue", page.metadata.continue);
    }
  }

  /** The changes after a version. Ends when the API server ends the watch, and throws when it fails to in time. */
  async *watch<Item>(
    type: ObjectType,
    namespace: string | undefined,
    { labelSelector, resourceVersion, timeoutSeconds }: WatchOptions,
  ): AsyncGenerator<WatchEvent<Item>> {
    const query = new URLSearchParams({ watch: "true", allowWatchBookmarks: "true", labelSelector, resourceVersion });
    const path = `${collectionPath(type, namespace)}?${query.toString()}&timeoutSeconds=${timeoutSeconds}`;
    const response = await this.#open("GET", path, timeoutSeconds * 1000 + REQUEST_TIMEOUT_MS);
    try {
      for await (const line of createInterface({ input: response })) yield JSON.parse(line) as WatchEvent<Item>;
    } finally {
      response.destroy();
    }
  }

  create<Created>(type: ObjectType, namespace: string, object: object): Promise<Created> {
    return this.#send("POST", `${collectionPath(type, namespace)}?fieldManager=${FIELD_MANAGER}`, object);
  }

  /** Server-side apply, taking back any of the object's fields that someone else has changed. */
  apply<Applied>(type: ObjectType, named: Named, object: object): Promise<Applied> {
    const path = `${objectPath(type, named)}?fieldManager=${FIELD_MANAGER}&force=true`;
    return this.#send("PATCH", path, object, "application/apply-patch+yaml");
  }

  merge<Patched>(type: ObjectType, named: Named, patch: object): Promise<Patched> {
    const path = `${objectPath(type, named)}?fieldManager=${FIELD_MANAGER}`;
    return this.#send("PATCH", path, patch, "application/merge-patch+json");
  }

  async replaceStatus(type: ObjectType, object: { metadata: Named; status: object }): Promise<void> {
    await this.#send("PUT", `${objectPath(type, object.metadata)}/status?fieldManager=${FIELD_MANAGER}`, object);
  }

  /** Fails with a conflict unless the object names the version that is stored. */
  replace<Replaced>(type: ObjectType, object: { metadata: Named }): Promise<Replaced> {
    return this.#send("PUT", `${objectPath(type, object.metadata)}?fieldManager=${FIELD_MANAGER}`, object);
  }

  /** Succeeds when it is gone already. */
  async delete(type: ObjectType, named: Named, { uid, ...options }: DeleteOptions = {}): Promise<void> {
    try {
      await this.#send("DELETE", objectPath(type, named), { ...options, preconditions: { uid } });
    } catch (error) {
      const replaced = uid !== undefined && isKubeError(error, CONFLICT);
      if (!replaced && !isKubeError(error, NOT_FOUND)) throw error;
    }
  }

  async deleteAll(type: ObjectType, namespace: string, labelSelector: string): Promise<void> {
    await this.#send("DELETE", `${collectionPath(type, namespace)}?labelSelector=${encodeURIComponent(labelSelector)}`);
  }

  async #send<Reply>(method: string, path: string, body?: object, type?: string): Promise<Reply> {
    return (await json(await this.#open(method, path, REQUEST_TIMEOUT_MS, body, type))) as Reply;
  }

  async #open(
    method: string,
    path: string,
    timeoutMs: number,
    body?: object,
    type: string = "application/json",
  ): Promise<IncomingMessage> {
    const payload = body ? JSON.stringify(body) : "";
    const options: RequestOptions = {
      method,
      headers: {
        accept: "application/json",
        "content-type": type,
        // Node frames the body of a DELETE only when it is told the length.
        "content-length": Buffer.byteLength(payload),
        "user-agent": FIELD_MANAGER,
      },
    };
    await this.#config.applyToHTTPSOptions(options);
    const sending = request(this.#server + path, { ...options, agent: this.#agent ?? options.agent });
    const response = await responseTo(sending, payload, timeoutMs);
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const reply = await text(response);
    const isStatusObject = response.headers["content-type"]?.startsWith("application/json");
    throw new KubeError(status, isStatusObject ? (JSON.parse(reply) as V1Status) : { message: reply.trim() });
  }
}
