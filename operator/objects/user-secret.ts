import { API_GROUP } from "../../crds/kind.ts";
import type { Login } from "../plan/logins.ts";
import type { Account, Live } from "../resources.ts";
import { amqpUrl } from "./names.ts";

const ACCOUNT_ANNOTATION = `${API_GROUP}/account`;

/** How a client reaches a cluster. */
export interface Access {
  url: string;
  amqpOrigin?: string;
  ca: string | undefined;
}

export interface UserSecret {
  metadata: { namespace: string; name: string; [field: string]: unknown };
  data: Record<string, string>;
}

/** How a Secret names the Account that it is from. An owner reference cannot cross namespaces. */
export function markOf({ metadata }: Account): string {
  return `${metadata.namespace}/${metadata.name}`;
}

/** Anyone who can write the Secret can set the mark. So it lets the operator write, and never vouches for the contents. */
export function bearsMark({ metadata }: Live, mark: string): boolean {
  return metadata.annotations?.[ACCOUNT_ANNOTATION] === mark;
}

export function buildUserSecret(
  account: Account,
  login: Login,
  password: string,
  { url, amqpOrigin, ca }: Access,
): UserSecret {
  const values = {
    NATS_URL: url,
    NATS_USER: login.name,
    NATS_PASSWORD: password,
    ...(amqpOrigin && { AMQP_URL: amqpUrl(amqpOrigin, login.name, password, account.metadata.name) }),
    ...(ca && { "ca.crt": ca }),
  };
  return {
    metadata: {
      ...login.secret,
      labels: { "app.kubernetes.io/name": "millrace", "app.kubernetes.io/managed-by": "millrace-operator" },
      annotations: { [ACCOUNT_ANNOTATION]: markOf(account) },
    },
    data: Object.fromEntries(Object.entries(values).map(([key, text]) => [key, Buffer.from(text).toString("base64")])),
  };
}
