import { Option, type Command } from "commander";
import { apiOfRemote } from "../model/remotes.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { flagMs, positiveCount } from "./flag-values.ts";
import { outliveReader, printLine } from "./terminal.ts";

type OriginLogin = "User" | "Password" | "Token" | "Creds" | "Nkey" | "Tlsca" | "Tlscert" | "Tlskey";

interface MigrateFlags extends ConnectionFlags, Partial<Record<`from${OriginLogin | "Domain"}`, string>> {
  from: string;
  fromTlsfirst?: boolean;
  dial?: string;
  replicas?: number;
  cutOver?: boolean;
  close: boolean;
  wait: string;
}

export function migrateCommand(): Command {
  const origin = (flags: string, help: string, variable: string): Option =>
    new Option(`--from${flags}`, help).env(`NATS_FROM_${variable}`);
  return clientCommand("migrate")
    .description("copy streams and their consumers from nats-server or another Millrace, and cut over to the copies")
    .argument("[streams...]", "the streams to move (default: all)")
    .option("--cut-over", "close the origin's streams to publishers, copy the rest, and take publishes here")
    .option("--no-close", "in a cut-over, leave the origin as it is, since its publishers have stopped")
    .option("--replicas <number>", "replicas of each copy (default: as at the origin)", positiveCount)
    .option(
      "--wait <duration>",
      "give up when a copy stands still, or an election or a cut-over takes, this long",
      "30s",
    )
    .optionsGroup("Origin:")
    .addOption(origin(" <urls>", "its servers, separated by commas", "URL").makeOptionMandatory())
    .option("--dial <urls>", "where the brokers find those servers (default: as --from)")
    .addOption(origin("-user <name>", "user to log in as", "USER"))
    .addOption(origin("-password <password>", "that user's password", "PASSWORD"))
    .addOption(origin("-token <token>", "token to log in with", "TOKEN"))
    .addOption(origin("-creds <file>", "JWT and seed to log in with", "CREDS"))
    .addOption(origin("-nkey <file>", "seed of the nkey to log in with", "NKEY"))
    .addOption(origin("-tlsca <file>", "authorities that sign its certificate", "CA"))
    .addOption(origin("-tlscert <file>", "certificate to show to it", "CERT"))
    .addOption(origin("-tlskey <file>", "that certificate's private key", "KEY"))
    .option("--from-tlsfirst", "begin with TLS, for a server with handshake_first")
    .option("--from-domain <name>", "the JetStream domain to address")
    .action(migrate);
}

async function migrate(streams: string[], flags: MigrateFlags): Promise<void> {
  if (!flags.close && !flags.cutOver) throw new CommandError("--no-close needs --cut-over.");
  if (flags.dial?.includes("@")) throw new CommandError("--dial takes no login: the brokers use that of --from.");
  const waitMs = flagMs("--wait", flags.wait);
  const [{ Migration }, { remoteFieldsOf }, { Side }] = await Promise.all([
    import("../client/migration/migration.ts"),
    import("../client/migration/remote-keys.ts"),
    import("../client/migration/side.ts"),
  ]);
  const from = originFlags(flags);
  outliveReader();
  const note = printLine;
  let reached = false;
  await withClient(from, (origin) => {
    reached = true;
    return withClient(flags, async (destination) => {
      const remote = remoteFieldsOf(from, flags.dial ?? flags.from, flags.fromDomain);
      const migration = new Migration(
        new Side(origin, "the origin", { waitMs, note }, flags.fromDomain && apiOfRemote(flags.fromDomain)),
        new Side(destination, "the destination", { waitMs, note }),
        { remote, replicas: flags.replicas, waitMs, note },
      );
      const copied = await migration.copy(streams);
      if (copied.length === 0) return note("There is nothing to move.");
      if (!flags.cutOver)
        return note("The copies keep following the origin. To switch to them, run this again with --cut-over.");
      await migration.cutOver(copied, flags.close);
      return note("Point publishers and consumers at the destination.");
    });
  }).catch((error: unknown) => {
    throw !reached && error instanceof CommandError ? new CommandError(withOriginFlags(error.message)) : error;
  });
}

function originFlags(flags: MigrateFlags): ConnectionFlags {
  return {
    server: flags.from,
    timeout: flags.timeout,
    user: flags.fromUser,
    password: flags.fromPassword,
    token: flags.fromToken,
    creds: flags.fromCreds,
    nkey: flags.fromNkey,
    tlsca: flags.fromTlsca,
    tlscert: flags.fromTlscert,
    tlskey: flags.fromTlskey,
    tlsfirst: flags.fromTlsfirst,
  };
}

/** The advice for a failed connection names the flags and variables of the destination. */
function withOriginFlags(advice: string): string {
  return advice.replace(/--(?=tls|creds|nkey)/g, "--from-").replaceAll("NATS_", "NATS_FROM_");
}
