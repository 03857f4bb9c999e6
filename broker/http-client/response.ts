import { once } from "node:events";
import type { ClientRequest, IncomingMessage } from "node:http";

/** Sends the request. The deadline also covers reading the response's body. */
export async function responseTo(sending: ClientRequest, body: string, timeoutMs: number): Promise<IncomingMessage> {
  // Unlike `AbortSignal.timeout`, this keeps nothing alive once the request is over.
  const deadline = setTimeout(() => sending.destroy(new Error(`no answer within ${timeoutMs / 1000} s`)), timeoutMs);
  sending.on("close", () => clearTimeout(deadline));
  // A failure after the headers is also reported by the body, which is being read by then.
  sending.on("error", () => {});
  const [response] = (await once(sending.end(body), "response")) as [IncomingMessage];
  return response;
}
