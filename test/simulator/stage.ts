import type { Client } from "./client.ts";
import type { World } from "./world.ts";

export type StreamDraft = { name: string } & Record<string, unknown>;

/** What an application sees of a simulation. */
export interface Stage {
  world: World;
  /** False once the workloads should end. */
  running: boolean;
  /** Counts acknowledged publishes. */
  acknowledged: number;
  /** A wait may look shorter by this much, since brokers' clocks jump. */
  readonly clockSpreadMs: number;
  /** Counts a case that was put to the test, so that a run can show what it has covered. */
  checked(what: string, count?: number): void;
  /** With a count of replicas and a compression that the seed chooses. */
  draft(name: string): StreamDraft;
  newClient(): Client;
  /** One for each broker. */
  pinnedClients(): Client[];
  /** Throws if the cluster takes too long. */
  until(what: string, holds: () => boolean | Promise<boolean>): Promise<void>;
  /** Lasts until no request that its client has given up on is still on its way. */
  outwaitRequests(): Promise<void>;
}

/** Applications that remember what they were promised. */
export interface Workload {
  readonly config: StreamDraft;
  /** Its further streams. */
  readonly others?: readonly StreamDraft[];
  /** The streams that hold its messages, where those are not the ones that it creates. */
  readonly groups?: readonly string[];
  prepare?(client: Client): Promise<void>;
  run(): Promise<unknown>;
  /** Once the faults have stopped, brings its streams to rest. */
  settle?(client: Client): Promise<void>;
  /** Called under each leader of each stream in turn. Returns what it saw, for comparison. */
  verify(client: Client, stream: string): Promise<unknown>;
  /** The last checks, after every replica has led. */
  conclude(client: Client): Promise<unknown>;
}

export async function repeat(
  stage: Stage,
  pauseMs: number,
  step: (client: Client) => Promise<unknown>,
  client = stage.newClient(),
): Promise<void> {
  while (stage.running) {
    await step(client);
    await stage.world.sleep(stage.world.chance.between(0, 2 * pauseMs));
  }
}

export const twice = (run: () => Promise<void>) => Promise.all([run(), run()]);

export function bodyOf({ world: { chance } }: Stage): string {
  return chance.id().repeat(1 + chance.below(chance.happens(0.05) ? 300 : 12));
}
