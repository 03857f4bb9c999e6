import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { TestAuthority } from "../support/certificates.ts";
import { Child, type CommandLine } from "../support/processes.ts";
import type { Launch } from "./site.ts";

/** The ways in which servers are started. The peer's are absent if it is left out, or lacks the mode. */
export interface Contenders {
  millrace: Launch;
  millraceTls: Launch;
  default?: Launch;
  syncing?: Launch;
  peerVersion?: string;
}

/** Writes their configs into the directory. `peer` is the path of a nats-server. */
export async function contendersOf(
  serve: CommandLine,
  peer: string | undefined,
  directory: string,
): Promise<Contenders> {
  const file = async (name: string, content: string): Promise<string> => {
    await writeFile(join(directory, name), content);
    return join(directory, name);
  };
  const authority = await TestAuthority.create();
  const { cert, key } = await authority.issue();
  const args = ["--tls", "--tlscert", await file("tls.crt", cert), "--tlskey", await file("tls.key", key)];
  const own = {
    millrace: { serve, directory },
    millraceTls: { serve, directory, args, tlsca: await file("ca.crt", authority.ca) },
  };
  if (peer === undefined) return own;

  const version = await new Child([peer, "--version"]).ended;
  if (version.code !== 0) {
    throw new Error(`Cannot run ${peer}. Install Debian's nats-server, name one with --peer, or use --no-peer.`);
  }
  const config = ["-c", await file("syncing.conf", "jetstream { sync_interval: always }\n")];
  // A release without the mode refuses the key.
  const canSync = (await new Child([peer, "-t", ...config]).ended).code === 0;
  return {
    ...own,
    default: { serve: [peer], directory },
    syncing: canSync ? { serve: [peer], directory, args: config } : undefined,
    peerVersion: version.stdout.trim().replace(":", ""),
  };
}
