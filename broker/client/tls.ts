import { readFileSync } from "node:fs";
import { checkServerIdentity, createSecureContext, type ConnectionOptions } from "node:tls";
import type { TlsOptions } from "@nats-io/transport-node";
import { ClientFailure } from "./failures.ts";

/** The three are paths. */
export interface TlsFlags {
  tlsca?: string;
  tlscert?: string;
  tlskey?: string;
  tlsfirst?: boolean;
}

/** Undefined leaves it to the broker whether TLS is used. */
export function tlsOptions(
  { tlsca, tlscert, tlskey, tlsfirst }: TlsFlags,
  demanded: boolean,
  hosts: readonly string[],
): (TlsOptions & ConnectionOptions) | undefined {
  if (!tlscert !== !tlskey) throw new ClientFailure("--tlscert and --tlskey (NATS_CERT and NATS_KEY) go together.");
  if (!demanded && !tlsca && !tlscert && !tlsfirst) return undefined;
  const files = {
    ca: readPem("--tlsca", tlsca, "CERTIFICATE"),
    cert: readPem("--tlscert", tlscert, "CERTIFICATE"),
    key: readPem("--tlskey", tlskey, "PRIVATE KEY"),
  };
  try {
    createSecureContext(files);
  } catch (error) {
    const { reason, message } = error as Error & { reason?: string };
    throw new ClientFailure(`--tlskey must be the key of --tlscert, without a passphrase: ${reason ?? message}.`);
  }
  return { ...files, handshakeFirst: tlsfirst, checkServerIdentity: identityCheck(hosts) };
}

/** For a URL with an IP address, the client library would have the certificate checked against "localhost". */
export function identityCheck(hosts: readonly string[]): typeof checkServerIdentity {
  return (name, certificate) => {
    const mismatches = (name === "localhost" ? hosts : [name]).map((each) => checkServerIdentity(each, certificate));
    return mismatches.includes(undefined) ? undefined : mismatches[0];
  };
}

export function readPem(flag: string, path: string | undefined, label: string): string | undefined {
  if (!path) return undefined;
  if (path.includes("-----BEGIN")) throw new ClientFailure(`${flag} must be the path of a file, not its contents.`);
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new ClientFailure(`${flag}: cannot read ${path} (${(error as Error).message}).`);
  }
  if (text.includes(`${label}-----`)) return text;
  throw new ClientFailure(`${flag}: ${path} holds no ${label.toLowerCase()} in PEM format.`);
}
