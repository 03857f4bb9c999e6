import { createAccount, createOperator, createUser, encodeOperator, type KeyPair } from "@nats-io/jwt";
import { signatureOf } from "./configured.ts";

/** What `nsc` gives a new account. */
export const NO_LIMITS = { conn: -1, subs: -1, payload: -1, data: -1, imports: -1, exports: -1, wildcards: true };

export const nowSeconds = () => Math.floor(Date.now() / 1000);

/** By hand, since the library sets the time of issue itself and refuses to sign what is wrong. */
export function signJwt(type: string, subject: KeyPair, issuer: KeyPair, nats: object, claims: object = {}): string {
  const keys = { sub: subject.getPublicKey(), iss: issuer.getPublicKey() };
  const body = { iat: nowSeconds(), ...keys, ...claims, nats: { type, version: 2, ...nats } };
  const text = [{ typ: "JWT", alg: "ed25519-nkey" }, body]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${text}.${signatureOf(issuer, text)}`;
}

export const operator = createOperator();
const operatorSigner = createOperator();
export const system = createAccount();
export const userKeys = createUser();
export const operatorJwt = await encodeOperator("operator", operator, {
  system_account: system.getPublicKey(),
  signing_keys: [operatorSigner.getPublicKey()],
});

export function accountJwt(account: KeyPair, nats: object = {}, claims: object = {}): string {
  return signJwt("account", account, operatorSigner, { limits: NO_LIMITS, ...nats }, claims);
}

export function userJwt(issuer: KeyPair, nats: object = {}, claims: object = {}): string {
  return signJwt("user", userKeys, issuer, { subs: -1, payload: -1, data: -1, ...nats }, claims);
}

export function bearer(issuer: KeyPair, nats: object = {}, claims: object = {}): { jwt: string } {
  return { jwt: userJwt(issuer, { bearer_token: true, ...nats }, claims) };
}

export function signing(jwt: string, keys: KeyPair = userKeys): (nonce: string) => object {
  return (nonce) => ({ jwt, sig: signatureOf(keys, nonce) });
}

const systemJwt = accountJwt(system);

export function trusting(accounts: string[], resolver = "MEMORY"): string {
  const keyOf = (jwt: string) => JSON.parse(Buffer.from(jwt.split(".")[1], "base64url").toString()).sub;
  const preload = [systemJwt, ...accounts].map((jwt) => `${keyOf(jwt)}: ${jwt}`);
  return `operator: ${operatorJwt}\nresolver: ${resolver}\nresolver_preload {\n${preload.join("\n")}\n}`;
}
