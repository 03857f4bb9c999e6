import { InvalidArgumentError, Option } from "commander";

export const DEFAULT_ADMIN: readonly URL[] = [new URL("http://127.0.0.1:8222")];

export interface AdminFlags {
  admin: readonly URL[];
  adminToken?: string;
  tlsca?: string;
}

export function adminOption(): Option {
  return new Option("--admin <urls>", "the brokers' monitoring ports, separated by commas")
    .argParser((urls) => urls.split(",").map(serverUrl))
    .default(DEFAULT_ADMIN, DEFAULT_ADMIN[0].origin);
}

export function adminTokenOption(): Option {
  return new Option("--admin-token <token>", "their admin token").env("MILLRACE_ADMIN_TOKEN");
}

export function serverUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw new InvalidArgumentError("It must be an http or https URL with only a host and a port.");
  }
  return url;
}
