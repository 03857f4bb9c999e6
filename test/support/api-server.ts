import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { definitionOf } from "../../crds/definition.ts";
import { KINDS } from "../../crds/kinds.ts";
import { TestAuthority } from "./certificates.ts";
import { LOOPBACK } from "./ports.ts";

const PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?/;

/** Of the fields directly under `spec`, by plural. */
const SPEC_DEFAULTS = new Map(
  KINDS.map((kind) => {
    const { spec } = (definitionOf(kind) as any).spec.versions[0].schema.openAPIV3Schema.properties;
    const fields = Object.entries<any>(spec.properties).filter(([, field]) => "default" in field);
    return [kind.plural, Object.fromEntries(fields.map(([name, field]) => [name, field.default]))];
  }),
);

/**
 * As much of a Kubernetes API server as the operator needs to make a cluster's objects: it stores, lists and watches.
 * It validates nothing, ignores selectors and runs no pod. test/kubernetes has the real one.
 */
export class ApiServer {
  readonly #objects = new Map<string, any>();
  readonly #changes: { plural: string; line: string }[] = [];
  readonly #watches = new Map<ServerResponse, string>();
  #server: Server | undefined;

  /** Resolves to a kubeconfig. */
  async listen(): Promise<string> {
    const authority = await TestAuthority.create();
    const server = createServer(await authority.issue(), (request, response) => void this.#answer(request, response));
    await once(server.listen(0, LOOPBACK), "listening");
    this.#server = server;
    const cluster = {
      server: `https://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
      "certificate-authority-data": btoa(authority.ca),
    };
    return JSON.stringify({
      clusters: [{ name: "test", cluster }],
      users: [{ name: "test", user: { token: "test" } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      "current-context": "test",
    });
  }

  close(): void {
    this.#server?.close().closeAllConnections();
  }

  get(plural: string, namespace: string, name: string | undefined): any {
    return this.#objects.get(`${plural}/${namespace}/${name}`);
  }

  /** Each top-level field that is given replaces the stored one, except that metadata is merged. */
  put(plural: string, namespace: string, name: string, fields: any): object {
    const before = this.get(plural, namespace, name);
    const metadata = {
      uid: randomUUID(),
      generation: 1,
      creationTimestamp: new Date().toISOString(),
      ...before?.metadata,
      ...fields.metadata,
      namespace,
      name,
      resourceVersion: String(this.#changes.length + 1),
    };
    const object = { ...before, ...fields, metadata };
    if (SPEC_DEFAULTS.has(plural)) object.spec = { ...SPEC_DEFAULTS.get(plural), ...object.spec };
    this.#objects.set(`${plural}/${namespace}/${name}`, object);
    const line = `${JSON.stringify({ type: before ? "MODIFIED" : "ADDED", object })}\n`;
    this.#changes.push({ plural, line });
    for (const [response, watched] of this.#watches) if (watched === plural) response.write(line);
    return object;
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, searchParams } = new URL(request.url!, `https://${LOOPBACK}`);
    const [, namespace, plural, name] = PATH.exec(pathname)!;
    const reply = (status: number, body: object) =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

    if (request.method === "DELETE") return reply(405, { message: "nothing is deleted here" });
    if (request.method !== "GET") {
      const body: any = await json(request);
      return reply(200, this.put(plural, namespace, name ?? body.metadata.name ?? randomUUID(), body));
    }
    if (name) {
      const object = this.get(plural, namespace, name);
      return object ? reply(200, object) : reply(404, { message: `${name} not found` });
    }
    if (!searchParams.has("watch")) {
      const items = [...this.#objects].flatMap(([key, object]) => (key.startsWith(`${plural}/`) ? [object] : []));
      return reply(200, { metadata: { resourceVersion: String(this.#changes.length) }, items });
    }
    response.flushHeaders();
    const missed = this.#changes.slice(Number(searchParams.get("resourceVersion")));
    for (const change of missed) if (change.plural === plural) response.write(change.line);
    this.#watches.set(response, plural);
  }
}
