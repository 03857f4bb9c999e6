import { Slice } from "../model/bytes.ts";
import { Message } from "../model/message.ts";
import type { SubjectSpace } from "../routing/subject-space.ts";
import { API_PREFIX } from "./api-server.ts";
import { point } from "./outlet.ts";

/** Makes the API and the buckets also answer under `$JS.<domain>.API.`. Returns the function that ends it. */
export function serveDomain(space: SubjectSpace, domain: string): () => void {
  const prefix = `$JS.${domain}.API.`;
  const prefixBytes = Buffer.byteLength(prefix);
  return space.serve(`${prefix}>`, ({ subject, reply, payload, headerLength }) => {
    const rest = subject.byteString().slice(prefixBytes);
    const local = new Message();
    point(local.subject, Slice.ofByteString(/^\$(KV|OBJ)\./.test(rest) ? rest : API_PREFIX + rest));
    point(local.reply, reply);
    point(local.payload, payload);
    local.headerLength = headerLength;
    space.publish(local);
  });
}
