import type { RequestHandler } from "../group/request-batch.ts";
import { Slice } from "../model/bytes.ts";
import type { BrokerError } from "../model/errors.ts";
import type { StreamSink } from "../model/outputs.ts";

/** Answers requests that no leader has seen, so that their clients know it is safe to try again. */
export function refuser(sink: StreamSink, { noAck }: { noAck: boolean }, error: BrokerError): RequestHandler {
  const missing = error.failure === "streamNotFound";
  return {
    publish({ reply }) {
      if (reply.length === 0 || noAck) return;
      if (missing) sink.notice(reply, { kind: "noResponders" });
      else sink.refused(reply, error);
    },
    acknowledge({ reply }) {
      if (reply.length > 0) sink.notice(reply, { kind: "noResponders" });
    },
    getLast(_, reply) {
      sink.notice(reply, { kind: "noResponders" });
    },
    command(command) {
      if (command.kind === "resumeFlow" || command.kind === "lease") return;
      const reply = Slice.ofByteString(command.reply);
      if (missing || command.kind === "directGet") return sink.notice(reply, { kind: "noResponders" });
      const { batch, maxBytes } = command.request;
      sink.notice(reply, { kind: "leadershipChanged", unfilled: { messages: batch, bytes: maxBytes } });
    },
  };
}
