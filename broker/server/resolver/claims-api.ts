import { createHash } from "node:crypto";
import type { Logger } from "pino";
import { ClaimError } from "../../auth/jwt/decode.ts";
import type { Clock, Timer } from "../../host/host.ts";
import { Slice } from "../../model/bytes.ts";
import { bodyTextOf, textMessage, type Message } from "../../model/message.ts";
import type { AccountSpace } from "../../routing/account-space.ts";
import type { Resolver } from "./resolver.ts";

/** How often a broker shows the others a digest of its JWTs, and so how long one that missed a push stays behind. */
const COMPARE_INTERVAL_MS = 1000;
const COMPARE_SUBJECT = "$SYS.MILLRACE.CLAIMS.COMPARE";

interface Request {
  subject: string;
  reply: string;
  body: string;
}

export interface ClaimsApiOptions {
  resolver: Resolver;
  /** The system account's. */
  space: AccountSpace;
  clock: Clock;
  logger: Logger;
  server: { id: string; name: string };
}

/** The subjects by which `nsc` pushes and pulls accounts, and by which brokers catch up. Every broker answers. */
export class ClaimsApi {
  readonly #options: ClaimsApiOptions;
  readonly #unsubscribes: (() => void)[] = [];
  readonly #inbox: string;
  #timer: Timer | undefined;
  /** Until the JWTs change. */
  #digest: string | undefined;

  constructor(options: ClaimsApiOptions) {
    const { resolver, server } = options;
    const accountIn = (subject: string): string => subject.split(".")[3];
    this.#options = options;
    this.#inbox = `$SYS.MILLRACE.CLAIMS.FOR.${server.id}`;
    this.#on("$SYS.REQ.CLAIMS.UPDATE", (request) => void this.#update(request, undefined));
    this.#on("$SYS.REQ.ACCOUNT.*.CLAIMS.UPDATE", (request) => void this.#update(request, accountIn(request.subject)));
    this.#on("$SYS.REQ.ACCOUNT.*.CLAIMS.LOOKUP", ({ subject, reply }) => {
      this.#send(reply, resolver.find(accountIn(subject)) ?? "");
    });
    this.#on("$SYS.REQ.CLAIMS.LIST", ({ reply }) => {
      this.#send(reply, JSON.stringify({ server, data: resolver.all().map(({ account }) => account) }));
    });
    this.#on("$SYS.REQ.CLAIMS.PACK", ({ reply }) => {
      for (const { account, jwt } of resolver.all()) this.#send(reply, `${account}|${jwt}`);
      this.#send(reply, "");
    });
    this.#on(COMPARE_SUBJECT, ({ reply, body }) => {
      if (body === this.#currentDigest()) return;
      for (const { account, jwt, pushedMs } of resolver.all()) this.#send(reply, `${account}|${jwt}|${pushedMs}`);
    });
    this.#on(this.#inbox, ({ body }) => this.#catchUp(body));
    this.#compare();
  }

  jwtsChanged(): void {
    this.#digest = undefined;
  }

  close(): void {
    this.#timer?.cancel();
    for (const unsubscribe of this.#unsubscribes.splice(0)) unsubscribe();
  }

  async #update({ reply, body }: Request, key: string | undefined): Promise<void> {
    const { resolver, clock, logger, server } = this.#options;
    try {
      const account = await resolver.push(body.trim(), key, Math.round(clock.nowMs()));
      this.#send(reply, JSON.stringify({ server, data: { account, code: 200, message: "jwt updated" } }));
    } catch (error) {
      const { message } = error as Error;
      const description = error instanceof ClaimError ? `the JWT ${message}` : `the JWT was not stored: ${message}`;
      logger.warn({ cause: description }, "Refused an account's JWT");
      this.#send(reply, JSON.stringify({ server, error: { account: key, code: 500, description } }));
    }
  }

  #catchUp(body: string): void {
    const { resolver, logger } = this.#options;
    const [account, jwt = "", pushedMs] = body.split("|");
    if (resolver.find(account) === jwt) return;
    resolver.push(jwt, account, Number(pushedMs) || 0).catch((error: Error) => {
      // It is normal for the other broker to be the one that is behind.
      logger[error instanceof ClaimError ? "debug" : "error"]({ err: error }, "Did not take another broker's JWT");
    });
  }

  #compare(): void {
    this.#send(COMPARE_SUBJECT, this.#currentDigest(), this.#inbox);
    this.#timer = this.#options.clock.after(COMPARE_INTERVAL_MS, () => this.#compare());
  }

  #currentDigest(): string {
    if (this.#digest !== undefined) return this.#digest;
    const jwts = this.#options.resolver.all().map(({ jwt }) => jwt);
    return (this.#digest = createHash("sha256").update(jwts.sort().join()).digest("hex"));
  }

  /** As a client would, since a service hears only what enters at its own broker. */
  #on(filter: string, handle: (request: Request) => void): void {
    const receive = (message: Message): void =>
      handle({ subject: message.subject.text(), reply: message.reply.text(), body: bodyTextOf(message) });
    this.#unsubscribes.push(this.#options.space.listen(filter, receive));
  }

  #send(subject: string, body: string, reply = ""): void {
    if (subject === "") return;
    const message = textMessage(Slice.ofText(subject), body, reply);
    this.#options.space.deliver(message.subject, message);
  }
}
