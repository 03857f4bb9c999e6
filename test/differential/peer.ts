import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Child } from "../support/processes.ts";

export interface Peer {
  url: string;
  stop(): Promise<void>;
}

/** Starts the nats-server that `NATS_SERVER` names, or else the one on the PATH. */
export async function startPeer(): Promise<Peer> {
  const program = process.env.NATS_SERVER ?? "nats-server";
  const directory = await mkdtemp(join(tmpdir(), "millrace-peer-"));
  const child = new Child([program, "-a", "127.0.0.1", "-p", "-1", "-js", "-sd", directory]);
  const stop = async () => {
    await child.kill();
    await rm(directory, { recursive: true, force: true });
  };
  try {
    const [, address] = await child.printed(/client connections on ([\d.:]+)[^]*Server is ready/);
    return { url: `nats://${address}`, stop };
  } catch (cause) {
    await stop();
    throw new Error(`${program} did not start. Install nats-server, or name one in NATS_SERVER.`, { cause });
  }
}
