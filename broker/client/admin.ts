import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { get as getPlain, type IncomingMessage } from "node:http";
import { get as getEncrypted } from "node:https";
import { json } from "node:stream/consumers";
import type { AdminErrorBody } from "../model/admin-contract.ts";

/** Where the operator puts a broker's config, and the port on which it has the broker serve the admin API. */
export const POD_CONFIG_FILE = "/etc/millrace/millrace.conf";
const POD_ADMIN_PORT = 8443;

export interface AdminAccess {
  url: URL;
  token: string;
  ca?: string;
}

/** In a broker's pod, the way to that broker. Undefined anywhere else. */
export async function accessInPod(configFile = POD_CONFIG_FILE): Promise<AdminAccess | undefined> {
  try {
    const config = JSON.parse(await readFile(configFile, "utf8")) as {
      config_revision?: string;
      admin_token: string;
      cluster: { tls: { ca_file: string } };
    };
    if (!config.config_revision) return undefined;
    const ca = await readFile(config.cluster.tls.ca_file, "utf8");
    return { url: new URL(`https://localhost:${POD_ADMIN_PORT}`), token: config.admin_token, ca };
  } catch {
    return undefined;
  }
}

/** Works on a broker that is not ready too. A failure is worded for the user. `fetch` could not be given the CA. */
export async function readAdmin<Reply>(
  { url, token, ca }: AdminAccess,
  path: string,
  timeoutMs: number,
): Promise<Reply> {
  const get = url.protocol === "https:" ? getEncrypted : getPlain;
  const options = {
    ca,
    headers: { authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(timeoutMs),
    agent: false,
  };
  let response: IncomingMessage;
  let reply: unknown;
  try {
    [response] = (await once(get(new URL(path, url), options), "response")) as [IncomingMessage];
    reply = await json(response);
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    throw new Error(`${url.origin} gave no answer: ${options.signal.aborted ? "timeout" : message || code}`);
  }
  if (response.statusCode === 200) return reply as Reply;
  throw new Error(`${url.origin} refused: ${(reply as AdminErrorBody).message}`);
}
