import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { Message } from "../model/message.ts";
import type { SubjectSpace } from "../routing/subject-space.ts";
import { API_PREFIX } from "./api-server.ts";
import { writeError } from "./info-json.ts";
import type { Outlet } from "./outlet.ts";

/** Makes the API and the buckets also answer under `$JS.<domain>.API.`. Returns the function that ends it. */
export function serveDomain(space: SubjectSpace, outlet: Outlet, domain: string): () => void {
  const prefix = `$JS.${domain}.API.`;
  const prefixBytes = Buffer.byteLength(prefix);
  return space.serve(`${prefix}>`, ({ subject, reply, payload, headerLength }, publisher) => {
    const rest = subject.byteString().slice(prefixBytes);
    const local = new Message();
    local.subject.pointAt(Slice.ofByteString(/^\$(KV|OBJ)\./.test(rest) ? rest : API_PREFIX + rest));
    local.reply.pointAt(reply);
    local.payload.pointAt(payload);
    local.headerLength = headerLength;
    // Otherwise the domain would be a way round what a user is denied.
    if (publisher?.permissions?.mayPublish(local.subject) !== false) return space.publishFor(publisher, local);
    const error = writeError(new BrokerError("forbidden", `you may not publish to ${local.subject.text()}`));
    outlet.answer(reply, JSON.stringify({ error }));
  });
}
