import { z } from "zod";
import type { Credentials } from "../auth/authenticator.ts";

/** What a client says of itself in CONNECT. */
export interface ConnectOptions extends Credentials {
  verbose: boolean;
  pedantic: boolean;
  echo: boolean;
  headers: boolean;
  noResponders: boolean;
  /** 1 if the client takes an INFO at any time. */
  protocol: number;
  name: string;
  language: string;
  version: string;
}

export const DEFAULT_CONNECT_OPTIONS: ConnectOptions = {
  verbose: true,
  pedantic: true,
  echo: true,
  headers: false,
  noResponders: false,
  protocol: 0,
  name: "",
  language: "",
  version: "",
  user: "",
  password: "",
  token: "",
};

const flag = z.boolean().nullish();
const text = z.string().nullish();
const connectSchema = z.object({
  verbose: flag,
  pedantic: flag,
  echo: flag,
  headers: flag,
  no_responders: flag,
  protocol: z.int().nullish(),
  name: text,
  lang: text,
  version: text,
  user: text,
  pass: text,
  auth_token: text,
});

/** CONNECT may be repeated, and what it omits stays as it was. Undefined if it is malformed. */
export function parseConnect(json: string, before: ConnectOptions): ConnectOptions | undefined {
  let fields: z.infer<typeof connectSchema>;
  try {
    fields = connectSchema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
  return {
    verbose: fields.verbose ?? before.verbose,
    pedantic: fields.pedantic ?? before.pedantic,
    echo: fields.echo ?? before.echo,
    headers: fields.headers ?? before.headers,
    noResponders: fields.no_responders ?? before.noResponders,
    protocol: fields.protocol ?? before.protocol,
    name: fields.name ?? before.name,
    language: fields.lang ?? before.language,
    version: fields.version ?? before.version,
    user: fields.user ?? before.user,
    password: fields.pass ?? before.password,
    token: fields.auth_token ?? before.token,
  };
}
