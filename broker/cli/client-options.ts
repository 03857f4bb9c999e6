import { Command, Option } from "commander";
import type { Client, ClientOptions } from "../client/client.ts";
import { CommandError } from "./command-error.ts";
import { flagMs } from "./flag-values.ts";

export const DEFAULT_SERVER = "nats://127.0.0.1:4222";

export interface ConnectionFlags extends Omit<ClientOptions, "timeoutMs"> {
  timeout: string;
}

/** A command that talks to a broker, with the flags that say how. */
export function clientCommand(name: string): Command {
  const urls = new Option("-s, --server <urls>", "brokers, separated by commas")
    .env("NATS_URL")
    .default(DEFAULT_SERVER);
  const command = new Command(name);
  return command
    .optionsGroup("Connection:")
    .addOption(urls)
    .addOption(new Option("--user <name>", "user to log in as").env("NATS_USER"))
    .addOption(new Option("--password <password>", "that user's password").env("NATS_PASSWORD"))
    .addOption(new Option("--pass <password>", "the same, as serve spells it").hideHelp())
    .on("option:pass", (password: string) => command.setOptionValueWithSource("password", password, "cli"))
    .addOption(new Option("--token <token>", "token to log in with").env("NATS_TOKEN"))
    .addOption(new Option("--creds <file>", "JWT and seed to log in with").env("NATS_CREDS"))
    .addOption(new Option("--nkey <file>", "seed of the nkey to log in with").env("NATS_NKEY"))
    .addOption(new Option("--tlsca <file>", "authorities that sign the broker's certificate").env("NATS_CA"))
    .addOption(new Option("--tlscert <file>", "certificate to show to the broker").env("NATS_CERT"))
    .addOption(new Option("--tlskey <file>", "that certificate's private key").env("NATS_KEY"))
    .option("--tlsfirst", "begin with TLS, for a broker with handshake_first")
    .option("--timeout <duration>", "how long to wait for the broker", "5s")
    .optionsGroup("Options:");
}

/** The nats tool also takes these flags before a command's name. Commander wants them after it. */
export function withConnectionFlagsLast(args: readonly string[]): string[] {
  const { options } = clientCommand("");
  let count = 0;
  while (count < args.length) {
    const [name, value] = args[count].split("=");
    const option = options.find(({ long, short }) => name === long || name === short);
    if (!option) break;
    count += option.required && value === undefined ? 2 : 1;
  }
  const rest = args.slice(count);
  const end = rest.includes("--") ? rest.indexOf("--") : rest.length;
  return rest.toSpliced(end, 0, ...args.slice(0, count));
}

/** Connects, runs `use` and closes. What the broker or the network refuses becomes a `CommandError`. */
export async function withClient(
  flags: ConnectionFlags,
  use: (client: Client, options: ClientOptions) => Promise<void>,
): Promise<void> {
  const timeoutMs = flagMs("--timeout", flags.timeout);
  if (timeoutMs < 1) throw new CommandError("--timeout must be at least 1ms.");
  // Loaded here, so that a broker never loads the client library.
  const [{ Client }, { explainFailure }] = await Promise.all([
    import("../client/client.ts"),
    import("../client/failures.ts"),
  ]);
  let client: Client | undefined;
  try {
    const options = { ...flags, timeoutMs };
    client = await Client.connect(options);
    await use(client, options);
  } catch (error) {
    const explanation = explainFailure(error);
    throw explanation === undefined ? error : new CommandError(explanation);
  } finally {
    await client?.close();
  }
}
