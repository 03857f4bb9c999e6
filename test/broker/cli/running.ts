import type { SpawnOptions } from "node:child_process";
import { connect, type ConnectionOptions, type NatsConnection } from "@nats-io/transport-node";
import { onTestFinished } from "vitest";
import { LOOPBACK } from "../../support/ports.ts";
import { Child, type CommandLine } from "../../support/processes.ts";

export const ON_ANY_PORT = ["-a", LOOPBACK, "-p", "-1"];

type Surroundings = Pick<SpawnOptions, "cwd" | "env">;

/** A process that ends with the test at the latest. */
export function launch(commandLine: CommandLine, surroundings?: Surroundings): Child {
  const child = new Child(commandLine, surroundings);
  onTestFinished(async () => {
    await child.kill();
  });
  return child;
}

export interface Serving {
  child: Child;
  port: number;
  connect(this: void, options?: ConnectionOptions): Promise<NatsConnection>;
}

/** Waits for a broker as nats-server's launchers do, by its log. */
export async function serving(commandLine: CommandLine, surroundings?: Surroundings): Promise<Serving> {
  const child = launch(commandLine, surroundings);
  const [, digits] = await child.printed(/Listening for client connections on [\d.]+:(\d+)[^]*Server is ready/);
  const port = Number(digits);
  return {
    child,
    port,
    async connect(options) {
      const connection = await connect({ servers: `${LOOPBACK}:${port}`, reconnect: false, ...options });
      onTestFinished(() => connection.close());
      return connection;
    },
  };
}
