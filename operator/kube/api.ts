import type { KubeConfig, V1Status } from "@kubernetes/client-node";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, request, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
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

export const CONFLICT = 409;
export const NOT_FOUND = 404;

const FIELD_MANAGER = "millrace-operator";
const REQUEST_TIMEOUT_MS = 30_000;

interface Named {
  namespace: string;
  name: string;
}

export interface ObjectList<Item> {
  metadata: { resourceVersion: string };
  items: Item[];
}

export function collectionPath({ apiVersion, plural }: ObjectType, namespace?: string): string {
  const root = apiVersion.includes("/") ? "apis" : "api";
  return `/${root}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ""}/${plural}`;
}

function objectPath(type: ObjectType, { namespace, name }: Named): string {
  return `${collectionPath(type, namespace)}/${name}`;
}

/** Plain JSON to and from the API server. The client library's typed calls would drop fields that they do not know. */
export class KubeApi {
  readonly config: KubeConfig;
  readonly #server: string;
  /** The library makes an agent, and so a TLS handshake, for each request. Only a proxy needs that one. */
  readonly #agent: Agent | undefined;

  constructor(config: KubeConfig) {
    const cluster = config.getCurrentCluster();
    if (!cluster?.server.startsWith("https:")) {
      throw new Error("Found no Kubernetes API server: run in a pod, or set KUBECONFIG.");
    }
    this.config = config;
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

  list<Item>(type: ObjectType, namespace?: string, labelSelector: string = ""): Promise<ObjectList<Item>> {
    return this.#send("GET", `${collectionPath(type, namespace)}?labelSelector=${encodeURIComponent(labelSelector)}`);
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

  async deleteAll(type: ObjectType, namespace: string, labelSelector: string): Promise<void> {
    await this.#send("DELETE", `${collectionPath(type, namespace)}?labelSelector=${encodeURIComponent(labelSelector)}`);
  }

  async #send<Reply>(method: string, path: string, body?: object, type: string = "application/json"): Promise<Reply> {
    const options: RequestOptions = {
      method,
      headers: { accept: "application/json", "content-type": type, "user-agent": FIELD_MANAGER },
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    };
    await this.config.applyToHTTPSOptions(options);
    const sending = request(this.#server + path, { ...options, agent: this.#agent ?? options.agent });
    // A failure after the headers is also reported by the body, which is being read by then.
    sending.on("error", () => {});
    const [response] = (await once(sending.end(body && JSON.stringify(body)), "response")) as [IncomingMessage];
    const reply = await text(response);
    const status = response.statusCode ?? 0;
    if (status < 300) return JSON.parse(reply) as Reply;
    const isStatusObject = response.headers["content-type"]?.startsWith("application/json");
    throw new KubeError(status, isStatusObject ? (JSON.parse(reply) as V1Status) : { message: reply.trim() });
  }
}
