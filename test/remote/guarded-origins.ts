import { createAccount, fmtCreds } from "@nats-io/jwt";
import { credsAuthenticator, nkeyAuthenticator, type ConnectionOptions } from "@nats-io/transport-node";
import { onTestFinished } from "vitest";
import { startConfigured } from "../broker/auth/configured.ts";
import { accountJwt, NO_LIMITS, trusting, userJwt, userKeys } from "../broker/auth/issuer.ts";
import { TestAuthority } from "../support/certificates.ts";
import { Servers } from "../support/processes.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { Site } from "./sites.ts";

interface Guard {
  name: string;
  /** Of nats-server and Millrace alike. `DIR` stands for the directory of `FILES`. */
  config: string;
  client: ConnectionOptions;
  /** Of a remote. */
  fields: Record<string, string>;
  /** Of `millrace migrate`, run among `FILES`. */
  flags: string[];
}

const authority = await TestAuthority.create();
const tls = { ca: authority.ca, ...(await authority.issue()) };
const account = createAccount();
const seed = Buffer.from(userKeys.getSeed()).toString();
const creds = Buffer.from(fmtCreds(userJwt(account), userKeys)).toString();
const TLS = `cert_file: "DIR/cert", key_file: "DIR/key", ca_file: "DIR/ca"`;

export const FILES = { ...tls, creds, seed };

export const GUARDS: Guard[] = [
  {
    name: "a token",
    config: "authorization { token: hush-hush }",
    client: { token: "hush-hush" },
    fields: { token: "hush-hush" },
    flags: ["--from-token", "hush-hush"],
  },
  {
    name: "an nkey",
    config: `authorization { users: [{ nkey: ${userKeys.getPublicKey()} }] }`,
    client: { authenticator: nkeyAuthenticator(userKeys.getSeed()) },
    fields: { nkey: seed },
    flags: ["--from-nkey", "seed"],
  },
  {
    name: "creds",
    config: trusting([accountJwt(account, { limits: { ...NO_LIMITS, mem_storage: -1, disk_storage: -1 } })]),
    client: { authenticator: credsAuthenticator(Buffer.from(creds)) },
    fields: { creds: creds.replaceAll("\n", "\r\n") },
    flags: ["--from-creds", "creds"],
  },
  {
    name: "a client certificate",
    config: `tls { ${TLS}, verify: true }`,
    client: { tls },
    fields: tls,
    flags: ["--from-tlsca", "ca", "--from-tlscert", "cert", "--from-tlskey", "key"],
  },
  {
    name: "TLS first",
    config: `tls { ${TLS}, handshake_first: true }`,
    client: { tls: { ca: tls.ca, handshakeFirst: true } },
    fields: { ca: tls.ca, tls_first: "true" },
    flags: ["--from-tlsca", "ca", "--from-tlsfirst"],
  },
  {
    name: "a domain",
    config: "jetstream { domain: east }",
    client: {},
    fields: { domain: "east" },
    flags: ["--from-domain", "east"],
  },
];

/** Its stream has five messages, and its consumer is done with two. nats-server 2.9 has no `handshake_first`. */
export async function startGuarded({ config, client }: Guard): Promise<Site> {
  const directory = await scratchDirectory(FILES);
  const text = config.replaceAll('"DIR/', `"${directory}/`);
  const far = await Site.at(await (/handshake_first/.test(text) ? millraceWith(text) : natsServerWith(text)), client);
  await far.addStream();
  await Promise.all([far.addConsumer(), far.publish(5)]);
  await far.work(2);
  return far;
}

async function millraceWith(text: string): Promise<string> {
  return (await startConfigured(text, { streams: {} })).url;
}

async function natsServerWith(text: string): Promise<string> {
  const args = ["-c", `${await scratchDirectory({ "nats.conf": text })}/nats.conf`];
  const servers = await Servers.start([process.env.NATS_SERVER ?? "nats-server"], 1, { args });
  onTestFinished(() => servers.remove());
  return servers.urls[0];
}
