import { request as requestPlain, type Agent } from "node:http";
import { request as requestEncrypted } from "node:https";
import { text as readText } from "node:stream/consumers";
import type { AdminErrorBody } from "../model/admin-contract.ts";
import { BrokerError } from "../model/errors.ts";
import { parseJson, writeJson } from "../model/json.ts";
import { responseTo } from "./response.ts";

export interface AdminRequest {
  /** Such as `https://broker:8443`. */
  origin: string;
  method?: string;
  path: string;
  body?: object;
  timeoutMs: number;
}

/** A probe needs none of it. */
export interface AdminLogin {
  token?: string;
  /** The authorities to trust in place of the usual ones, in PEM. */
  ca?: string;
  agent?: Agent;
}

export interface AdminAccess extends AdminLogin {
  urls: readonly URL[];
  token: string;
}

/** The broker answered, and said no. */
export class AdminRefusal extends Error {
  readonly status: number;
  readonly refusal: BrokerError | undefined;

  /** A probe gives its reason as `error`. */
  constructor(status: number, { message, error, refusal }: Partial<AdminErrorBody> & { error?: string } = {}) {
    super(message ?? error ?? `status ${status}`);
    this.status = status;
    this.refusal = refusal && new BrokerError(refusal.failure, refusal.detail);
  }
}

/** One request to a broker's admin port. An error that is no `AdminRefusal` means that no broker answered. */
export async function askAdmin<Reply>(
  { origin, method, path, body, timeoutMs }: AdminRequest,
  { token, ca, agent }: AdminLogin = {},
): Promise<Reply> {
  const payload = body ? writeJson(body) : "";
  const headers = {
    // A token from a file may end in a line break.
    ...(token !== undefined && { authorization: `Bearer ${token.trimEnd()}` }),
    "content-type": "application/json",
    "content-length": Buffer.byteLength(payload),
  };
  const request = origin.startsWith("https:") ? requestEncrypted : requestPlain;
  const response = await responseTo(request(origin, { method, path, headers, ca, agent }), payload, timeoutMs);
  const text = await readText(response);
  const reply = text === "" ? undefined : parseJson(text);
  if (response.statusCode! < 300) return reply as Reply;
  throw new AdminRefusal(response.statusCode!, reply ?? undefined);
}

/** What went wrong on the way. Node gathers the failures of a name with several addresses, and gives them no message. */
export function causeOf(error: unknown): string {
  return error instanceof AggregateError ? causeOf(error.errors[0]) : (error as Error).message;
}
