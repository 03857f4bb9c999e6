import {
  circumstancesOf,
  type Circumstances,
  type Credentials,
  type Identity,
  type Refusal,
  type Verdict,
} from "../auth/authenticator.ts";
import { newNonce } from "../auth/signatures.ts";
import type { Channel, Timer } from "../host/host.ts";
import { waitTowardsMs } from "../host/waiting.ts";
import type { Transport } from "../model/connections.ts";
import type { SessionContext } from "./session-context.ts";
import type { Violation } from "./violations.ts";

export interface LoginOwner {
  violation(violation: Violation, cause?: string): void;
  /** Stops handling the client's operations until the function that it returns is called. */
  holdInput(): () => void;
  /** Checks the credentials again. */
  recheck(): void;
}

/** Finds out who one connection is, and keeps its deadline and its expiry. */
export class Login {
  /** Empty where no client signs. */
  readonly nonce: string;
  identity: Identity | undefined;

  readonly #context: SessionContext;
  readonly #channel: Channel;
  readonly #transport: Transport;
  readonly #owner: LoginOwner;
  #timer: Timer | undefined;
  #checking = false;
  #stopped = false;

  constructor(context: SessionContext, channel: Channel, transport: Transport, owner: LoginOwner) {
    this.#context = context;
    this.#channel = channel;
    this.#transport = transport;
    this.#owner = owner;
    this.nonce = context.authenticator.needsNonce ? newNonce() : "";
  }

  startDeadline(): void {
    const { clock, limits } = this.#context;
    this.#timer = clock.after(limits.authTimeoutMs, () => this.#owner.violation("authenticationTimeout"));
  }

  /** Calls `accepted`, or reports a violation, before the client's next operation is handled. */
  check(offered: Credentials, accepted: (identity: Identity) => void): void {
    // The check that is under way notices a new authenticator by itself.
    if (this.#checking || this.#stopped) return;
    this.#timer?.cancel();
    const { authenticator } = this.#context;
    const verdict = authenticator.authenticate(offered, this.#circumstances());
    if (!(verdict instanceof Promise)) return this.#settle(verdict, accepted);
    this.#checking = true;
    const release = this.#owner.holdInput();
    void verdict.then((late) => {
      this.#checking = false;
      if (authenticator !== this.#context.authenticator) this.check(offered, accepted);
      else if (!this.#stopped) this.#settle(late, accepted);
      release();
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#timer?.cancel();
  }

  #circumstances(): Circumstances {
    const admitted = this.identity !== undefined;
    return circumstancesOf(this.#channel, { transport: this.#transport, nonce: this.nonce, admitted });
  }

  #settle(verdict: Verdict, accepted: (identity: Identity) => void): void {
    if ("refused" in verdict) return this.#owner.violation(this.#violationOf(verdict), verdict.cause);
    if (this.identity && this.identity.account !== verdict.account) {
      return this.#owner.violation("unauthorized", "a connection cannot change its account");
    }
    const { clock } = this.#context;
    if (verdict.validUntilMs !== undefined) {
      this.#timer = clock.after(waitTowardsMs(clock, verdict.validUntilMs), () => this.#owner.recheck());
    }
    accepted(verdict);
  }

  /** A stranger is not told what is wrong with its credentials. */
  #violationOf({ refused }: Refusal): Violation {
    return this.identity || refused === "tooManyLogins" ? refused : "unauthorized";
  }
}
