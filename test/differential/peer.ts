import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Peer {
  url: string;
  stop(): Promise<void>;
}

/** Starts the nats-server that `NATS_SERVER` names, or else the one on the PATH. */
export async function startPeer(): Promise<Peer> {
  const program = process.env.NATS_SERVER ?? "nats-server";
  const directory = await mkdtemp(join(tmpdir(), "millrace-peer-"));
  const child = spawn(program, ["-a", "127.0.0.1", "-p", "-1", "-js", "-sd", directory], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const address = await new Promise<string>((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (chunk) => {
      log += chunk;
      const listening = /client connections on (\S+)[^]*Server is ready/.exec(log);
      if (listening) resolve(listening[1]);
    });
    child.on("error", (cause) => reject(new Error(`Install nats-server, or name one in NATS_SERVER.`, { cause })));
    child.on("exit", () => reject(new Error(`${program} did not start:\n${log}`)));
  });
  return {
    url: `nats://${address}`,
    async stop() {
      child.kill("SIGKILL");
      await once(child, "exit");
      await rm(directory, { recursive: true, force: true });
    },
  };
}
