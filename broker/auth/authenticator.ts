import { DEFAULT_ACCOUNT } from "../model/account.ts";
import { sameSecret } from "./secrets.ts";

/** What a client offers. What it leaves out is empty. */
export interface Credentials {
  user: string;
  password: string;
  token: string;
}

export interface ClientIdentity {
  account: string;
}

export interface Authenticator {
  /** Who a client is before it offers anything. Undefined when it has to. */
  readonly anonymous: ClientIdentity | undefined;
  /** Undefined refuses the client. */
  authenticate(offered: Credentials): ClientIdentity | undefined;
}

/** Admits one user, or the holders of one token, to the default account; or everyone when nothing is expected. */
export function singleUser(
  expected: { user: string; password: string } | { token: string } | undefined,
): Authenticator {
  const identity: ClientIdentity = { account: DEFAULT_ACCOUNT };
  if (!expected) return { anonymous: identity, authenticate: () => identity };
  return {
    anonymous: undefined,
    authenticate({ user, password, token }) {
      if ("token" in expected) return sameSecret(token, expected.token) ? identity : undefined;
      // Both are always compared, so that timing does not confirm a user's name.
      const rightUser = sameSecret(user, expected.user);
      const rightPassword = sameSecret(password, expected.password);
      return rightUser && rightPassword ? identity : undefined;
    },
  };
}
