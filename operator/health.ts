import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { LIVENESS_PATH, METRICS_PATH, READINESS_PATH } from "../broker/model/admin-contract.ts";
import { untypeFalseCounters } from "../broker/model/process-metrics.ts";
import type { Operator } from "./operator.ts";

/** Listens before the operator has started, so that a slow start is not taken for a dead process. */
export async function serveHealth(port: number, started: () => Operator | undefined): Promise<void> {
  async function answer(path: string | undefined, response: ServerResponse): Promise<unknown> {
    if (path === LIVENESS_PATH) return response.end();
    if (path !== READINESS_PATH && path !== METRICS_PATH) return response.writeHead(404).end();
    const operator = started();
    if (!operator) return response.writeHead(503).end("Starting.\n");
    if (path === METRICS_PATH) {
      return response
        .setHeader("content-type", operator.metrics.contentType)
        .end(untypeFalseCounters(await operator.metrics.metrics()));
    }
    const failing = operator.failingWatches();
    return failing.length === 0 ? response.end() : response.writeHead(503).end(`Cannot watch ${failing.join(", ")}.\n`);
  }
  const server = createServer(({ url }, response) => void answer(url?.split("?")[0], response));
  await once(server.listen(port), "listening");
}
