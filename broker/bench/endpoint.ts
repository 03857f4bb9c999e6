import { connect, isIP, type OnReadOpts, type Socket } from "node:net";
import { connect as connectTls, type ConnectionOptions } from "node:tls";
import type { ClientOptions } from "../client/client.ts";
import { loginOptions } from "../client/login.ts";
import { parseServers } from "../client/servers.ts";
import { tlsOptions } from "../client/tls.ts";

export interface Greeting {
  nonce?: string;
  tls_required?: boolean;
  tls_available?: boolean;
}

/** One broker, and how to get in. */
export class Endpoint {
  readonly timeoutMs: number;
  readonly #host: string;
  readonly #port: number;
  readonly #tls: ReturnType<typeof tlsOptions>;
  readonly #login: ReturnType<typeof loginOptions>;

  /** `address` is `host:port`; without it, the first of the options' servers. */
  constructor({ server, timeoutMs, ...flags }: ClientOptions, address?: string) {
    const { servers, hosts, tls, login } = parseServers(server);
    const chosen = address ?? servers[0];
    const colon = chosen.lastIndexOf(":");
    this.timeoutMs = timeoutMs;
    this.#host = chosen.slice(0, colon).replace(/^\[|\]$/g, "");
    this.#port = Number(chosen.slice(colon + 1));
    this.#tls = tlsOptions(flags, tls, hosts);
    this.#login = login ?? loginOptions(flags);
  }

  get beginsWithTls(): boolean {
    return this.#tls?.handshakeFirst === true;
  }

  needsTls(greeting: Greeting): boolean {
    return this.#tls !== undefined || greeting.tls_required === true || greeting.tls_available === true;
  }

  dial(onread: OnReadOpts): Socket {
    return connect({ host: this.#host, port: this.#port, noDelay: true, onread });
  }

  /** Node has no `onread` for such a socket. */
  secure(socket: Socket): Socket {
    const host = this.#host;
    const options: ConnectionOptions = { ...this.#tls, socket, host, servername: isIP(host) ? undefined : host };
    return connectTls(options);
  }

  connectLine({ nonce }: Greeting): string {
    const { user, pass, token, authenticator } = this.#login;
    const signed = typeof authenticator === "function" ? authenticator(nonce) : undefined;
    const protocol = { verbose: false, pedantic: false, protocol: 1, headers: true, no_responders: true };
    return `CONNECT ${JSON.stringify({ ...protocol, name: "millrace bench", user, pass, auth_token: token, ...signed })}\r\n`;
  }
}
