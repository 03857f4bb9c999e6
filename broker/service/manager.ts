import { unless } from "../model/errors.ts";
import type { StreamManager, TopologyManager } from "../model/stream-manager.ts";
import type { AccountStreams } from "./streams.ts";

export function managerOf(streams: Omit<AccountStreams, "manager">, topology: TopologyManager): StreamManager {
  return {
    ...topology,
    streamNames: () => streams.streamNames(),
    findStream: (name) => unless("streamNotFound", streams.call(name, "info", {})),
    putStream: async (draft) =>
      (await unless("streamNotFound", streams.updateStream(draft, false))) ?? streams.createStream(draft, false),
    deleteStream: (name) => streams.deleteStream(name),
    consumerNames: async (stream) =>
      (await streams.call(stream, "consumerNames", { offset: 0, limit: Number.MAX_SAFE_INTEGER })).items,
    findConsumer: (stream, consumer) => unless("consumerNotFound", streams.call(stream, "consumerInfo", { consumer })),
    putConsumer: (stream, draft) => streams.call(stream, "putConsumer", { draft, action: "replace", pedantic: false }),
    async deleteConsumer(stream, consumer) {
      await streams.call(stream, "deleteConsumer", { consumer });
    },
  };
}
