import { readFileSync } from "node:fs";
import {
  credsAuthenticator,
  nkeyAuthenticator,
  type Authenticator,
  type ConnectionOptions,
} from "@nats-io/transport-node";
import { ClientFailure } from "./failures.ts";

export interface LoginFlags {
  user?: string;
  password?: string;
  token?: string;
  /** These two are paths. */
  creds?: string;
  nkey?: string;
}

const SEED = /\bSU[A-Z2-7]{56}\b/;

/** A file wins over a token, and a token over a user. */
export function loginOptions({ user, password, token, creds, nkey }: LoginFlags): Partial<ConnectionOptions> {
  if (creds && nkey) throw new ClientFailure("Give either --creds or --nkey (NATS_CREDS or NATS_NKEY), not both.");
  if (creds) return signing("--creds", creds, "a user's JWT and seed", (text) => credsAuthenticator(Buffer.from(text)));
  if (nkey) return signing("--nkey", nkey, "a user's seed", (text) => nkeyAuthenticator(Buffer.from(seedIn(text))));
  return token ? { token } : user ? { user, pass: password } : {};
}

function signing(
  flag: string,
  path: string,
  content: string,
  authenticatorOf: (text: string) => Authenticator,
): Partial<ConnectionOptions> {
  // The message for a missing file would show the secret.
  if (SEED.test(path)) throw new ClientFailure(`${flag} must be the path of a file, not its contents.`);
  let text: string;
  try {
    text = `${readFileSync(path, "utf8").replaceAll("\r", "")}\n`;
  } catch (error) {
    throw new ClientFailure(`${flag}: cannot read ${path} (${(error as Error).message}).`);
  }
  try {
    const authenticator = authenticatorOf(text);
    authenticator("trial");
    return { authenticator };
  } catch {
    throw new ClientFailure(`${flag}: ${path} does not hold ${content}.`);
  }
}

export function seedIn(text: string): string {
  const seed = SEED.exec(text)?.[0];
  if (!seed) throw new Error("no seed");
  return seed;
}
