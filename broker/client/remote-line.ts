import {
  connect,
  credsAuthenticator,
  errors,
  nkeyAuthenticator,
  type ConnectionOptions,
  type Msg,
  type NatsConnection,
} from "@nats-io/transport-node";
import { formatAddress } from "../model/address.ts";
import { Region, type Slice } from "../model/bytes.ts";
import { Message } from "../model/message.ts";
import type { Line } from "../model/remote-contract.ts";
import type { Remote } from "../model/remotes.ts";
import { encodeHeaders } from "./client.ts";
import { seedIn } from "./login.ts";
import { identityCheck } from "./tls.ts";
import { withoutSslCodes } from "./failures.ts";

const CONNECT_TIMEOUT_MS = 5000;

/** The library's public view decodes subjects and rewrites headers, and a copy has to keep their bytes. */
interface RawMessage {
  _msg: { subject: Uint8Array; reply?: Uint8Array; hdr: number };
  _rdata?: Uint8Array;
}

export async function dialRemote(remote: Remote, lost: (reason: string) => void): Promise<Line> {
  const servers = remote.servers.map(formatAddress);
  const connection = await connectTo(remote, servers).catch((error: Error | undefined) => {
    const refused = error instanceof errors.AuthorizationError;
    throw new Error(`cannot connect to ${servers.join(", ")}: ${refused ? "the login was refused" : causeOf(error)}`);
  });
  void watch(connection, lost);
  const message = new Message();
  return {
    subscribe(subject, handler) {
      const subscription = connection.subscribe(subject, {
        callback: (error, received) => (error ? lost(error.message) : handler(read(received, message))),
      });
      return () => subscription.unsubscribe();
    },
    publish(subject, { body, reply, headers }) {
      if (connection.isClosed()) return;
      connection.publish(subject, body, { reply, headers: encodeHeaders(Object.entries(headers ?? {})) });
    },
    // What was published in this turn still leaves.
    close: () => void setImmediate(() => void connection.close()),
  };
}

async function connectTo(remote: Remote, servers: string[]): Promise<NatsConnection> {
  return connect({
    servers,
    name: "millrace-link",
    timeout: CONNECT_TIMEOUT_MS,
    reconnect: false,
    // Otherwise a remote could send the broker to hosts that it is not allowed to dial.
    ignoreClusterUpdates: true,
    tls: tlsOf(remote),
    ...loginOf(remote),
  });
}

function tlsOf({ servers, tls, tlsFirst, ca, cert, key }: Remote): ConnectionOptions["tls"] {
  if (!tls && !tlsFirst && !ca && !cert) return undefined;
  const checkServerIdentity = identityCheck(servers.map(({ host }) => host));
  return { ca, cert, key, handshakeFirst: tlsFirst, checkServerIdentity } as ConnectionOptions["tls"];
}

function loginOf({ user, password, token, creds, nkey }: Remote): Partial<ConnectionOptions> {
  if (!creds && !nkey) return { user, pass: password, token };
  try {
    const authenticator = creds
      ? credsAuthenticator(Buffer.from(`${creds.replaceAll("\r", "")}\n`))
      : nkeyAuthenticator(Buffer.from(seedIn(nkey ?? "")));
    // Later the library would throw where nothing catches it.
    authenticator("trial");
    return { authenticator };
  } catch {
    throw new Error(creds ? "creds does not hold a user's JWT and seed" : "nkey is not a valid seed");
  }
}

async function watch(connection: NatsConnection, lost: (reason: string) => void): Promise<void> {
  for await (const status of connection.status()) if (status.type === "error") lost(status.error.message);
  const cause = await connection.closed();
  lost(`the connection was lost${cause ? `: ${causeOf(cause)}` : ""}`);
}

function causeOf(error: Error | undefined): string {
  return withoutSslCodes(error?.message || "the connection was closed");
}

function read(received: Msg, into: Message): Message {
  const { _msg: line, _rdata: payload } = received as unknown as RawMessage;
  point(into.subject, line.subject);
  point(into.reply, line.reply);
  point(into.payload, payload);
  into.headerLength = Math.max(line.hdr, 0);
  return into;
}

/** The messages of one socket read share a buffer, and so a region. */
function point(slice: Slice, bytes: Uint8Array | undefined): void {
  if (!bytes?.length) return void slice.set(slice.region, 0, 0);
  const region = slice.region.bytes.buffer === bytes.buffer ? slice.region : new Region(Buffer.from(bytes.buffer));
  slice.set(region, bytes.byteOffset, bytes.byteOffset + bytes.length);
}
