import type { Channel, PeerCertificate } from "../host/host.ts";
import type { Transport } from "../model/connections.ts";
import type { Policy } from "./policy.ts";

/** What a client offers. What it leaves out is empty. */
export interface Credentials {
  user: string;
  password: string;
  token: string;
  nkey: string;
  jwt: string;
  /** Of the nonce, by the nkey or by the JWT's subject. */
  signature: string;
}

/** What the broker itself knows of a connection. */
export interface Circumstances {
  transport: Transport;
  host: string;
  /** Empty if the client was sent none. */
  nonce: string;
  /** Verified, and given only where certificates stand for users. */
  certificate: PeerCertificate | undefined;
  /** Whether it has logged in before, and is now only checked again. */
  admitted: boolean;
}

export function circumstancesOf(
  { remote, tls, peerCertificate }: Channel,
  known: Pick<Circumstances, "transport" | "nonce" | "admitted">,
): Circumstances {
  return { ...known, host: remote.host, certificate: tls?.mapsUser ? peerCertificate : undefined };
}

export interface Identity {
  account: string;
  /** Never a secret. Empty for a token, or where nobody logs in. */
  user: string;
  /** Undefined when it is unrestricted. */
  policy: Policy | undefined;
  maxSubscriptions?: number;
  maxPayloadBytes?: number;
  /** When it has to be checked again, because something may have expired. */
  validUntilMs?: number;
}

export interface Refusal {
  refused: "unauthorized" | "userExpired" | "accountExpired" | "revoked" | "tooManyLogins";
  /** For the log. It quotes nothing that the client sent, since people type passwords into any field. */
  cause: string;
}

export type Verdict = Identity | Refusal;

export interface Authenticator {
  /** `open` has no users at all, and `optional` has one for clients that offer nothing. */
  readonly access: "open" | "optional" | "required";
  readonly needsNonce: boolean;
  /** A promise only while a password hash is being computed. */
  authenticate(offered: Credentials, circumstances: Circumstances): Verdict | Promise<Verdict>;
}

export function unauthorized(cause: string): Refusal {
  return { refused: "unauthorized", cause };
}
