import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { TestAuthority } from "../support/certificates.ts";
import { LOOPBACK } from "../support/ports.ts";

/** Enough of Kubernetes for the operator to take steps: it lists these objects by plural, and nothing ever changes. */
export async function startApiServer(
  objects: Record<string, object[]>,
): Promise<{ kubeconfig: string; close(): void }> {
  const authority = await TestAuthority.create();
  const server = createServer(await authority.issue({ hosts: [LOOPBACK] }), (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, `https://${LOOPBACK}`);
    const items = objects[pathname.split("/").at(-1)!] ?? [];
    response.setHeader("content-type", "application/json");
    if (request.method !== "GET") request.pipe(response);
    else if (searchParams.has("watch")) response.flushHeaders();
    else if (searchParams.has("limit")) response.end(JSON.stringify({ metadata: { resourceVersion: "1" }, items }));
    else response.writeHead(404).end("{}");
  });
  await once(server.listen(0, LOOPBACK), "listening");
  const cluster = {
    server: `https://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    "certificate-authority-data": btoa(authority.ca),
  };
  return {
    kubeconfig: JSON.stringify({
      clusters: [{ name: "test", cluster }],
      users: [{ name: "test", user: { token: "test" } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      "current-context": "test",
    }),
    close: () => server.close().closeAllConnections(),
  };
}
