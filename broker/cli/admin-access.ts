import { readFile } from "node:fs/promises";
import { readPem } from "../client/tls.ts";
import type { AdminAccess } from "../http-client/admin.ts";
import { DEFAULT_ADMIN, type AdminFlags } from "./admin-options.ts";
import { CommandError } from "./command-error.ts";

/** Where the operator puts a broker's config, and the port on which it has the broker serve the admin API. */
export const POD_CONFIG_FILE = "/etc/millrace/millrace.conf";
const POD_ADMIN_PORT = 8443;

/** Undefined without a token, unless this is a broker's pod. */
export async function adminAccess(flags: AdminFlags): Promise<AdminAccess | undefined> {
  if (flags.adminToken) return accessByFlags(flags, flags.adminToken);
  if (flags.admin !== DEFAULT_ADMIN) throw new CommandError("--admin needs --admin-token or MILLRACE_ADMIN_TOKEN.");
  return accessInPod();
}

export function accessByFlags({ admin, tlsca }: AdminFlags, token: string): AdminAccess {
  if (/[\r\n]/.test(token.trimEnd())) throw new CommandError("The admin token has a line break.");
  try {
    return { urls: admin, token, ca: readPem("--tlsca", tlsca, "CERTIFICATE") };
  } catch (error) {
    throw new CommandError((error as Error).message);
  }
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
    return { urls: [new URL(`https://localhost:${POD_ADMIN_PORT}`)], token: config.admin_token, ca };
  } catch {
    return undefined;
  }
}
