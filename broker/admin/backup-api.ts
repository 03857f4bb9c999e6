import { LRUCache } from "lru-cache";
import { randomUUID } from "node:crypto";
import { z } from "zod";
import { BACKUP_PATHS, type CatalogList } from "../model/backup-contract.ts";
import { BrokerError } from "../model/errors.ts";
import { withDigests } from "../model/remote-secrets.ts";
import type { Restore, StreamService } from "../service/streams.ts";
import { parseStreamDraft } from "./drafts.ts";
import { parseBody, jsonReply, NO_CONTENT, RequestError, type Route, type RouteRequest } from "./route.ts";
import { topologyBody } from "./topology-bodies.ts";

/** Past this, the restore that was idle longest is forgotten. Its stream waits for the next attempt to replace it. */
const MAX_OPEN_RESTORES = 16;

/** The snapshot's own checksums find whatever else is wrong with the text. */
const bytesBody = z.object({ base64: z.string() });

export function backupRoutes(streams: StreamService): Route[] {
  const restores = new LRUCache<string, Restore>({ max: MAX_OPEN_RESTORES });

  /** A restore is out of the table while it works, so that no two requests share it, and stays out if it fails. */
  function takeRestore(token: string): Restore {
    const restore = restores.get(token);
    if (!restores.delete(token) || !restore) throw new BrokerError("restoreFailed", "this broker does not know it");
    return restore;
  }

  return [
    {
      method: "GET",
      path: BACKUP_PATHS.catalog,
      async answer() {
        const listed = (await streams.listStreams()).map(withDigests);
        return jsonReply({ streams: listed, topology: streams.topology() } satisfies CatalogList);
      },
    },

    post(BACKUP_PATHS.beginSnapshot, ({ account, stream }) =>
      streams.account(account).call(stream, "beginSnapshot", { consumers: true }),
    ),
    post(BACKUP_PATHS.readSnapshot, ({ account, stream, token }) =>
      streams.account(account).call(stream, "readSnapshot", { token }),
    ),
    post(BACKUP_PATHS.holdSnapshot, async ({ account, stream, token }) => {
      const { base64 } = await streams.account(account).call(stream, "readSnapshot", { token, hold: true });
      // A leader of an earlier release takes this for a read, and the snapshot would go on without that part.
      if (base64 !== "") throw new BrokerError("snapshotFailed", "the stream's leader is of an earlier release");
    }),

    post(BACKUP_PATHS.beginRestore, async ({ account, stream }, request) => {
      const draft = parseStreamDraft(await request.json(), stream);
      const listed = await streams.listStreams();
      const existing = listed.find((one) => one.account === account && one.config.name === stream);
      if (existing?.restoring) await streams.account(account).deleteStream(stream, existing.id);
      const token = randomUUID();
      restores.set(token, await streams.account(account).restoreStream(draft));
      return { token };
    }),
    post(BACKUP_PATHS.writeRestore, async ({ token }, request) => {
      const body = bytesBody.safeParse(await request.json());
      if (!body.success) throw new RequestError(400, "base64: must be bytes in base64");
      const restore = takeRestore(token);
      await restore.write(Buffer.from(body.data.base64, "base64"));
      restores.set(token, restore);
    }),
    post(BACKUP_PATHS.endRestore, async ({ token }) => withDigests(await takeRestore(token).finish())),
    post(BACKUP_PATHS.restoreTopology, async (_, request) =>
      streams.restoreTopology(parseBody(topologyBody, await request.json())),
    ),
  ];
}

function post(
  path: string,
  handler: (names: Record<string, string>, request: RouteRequest) => Promise<unknown>,
): Route {
  return {
    method: "POST",
    path,
    async answer(request) {
      const body = await handler(request.parameters, request);
      return body === undefined ? NO_CONTENT : jsonReply(body);
    },
  };
}
