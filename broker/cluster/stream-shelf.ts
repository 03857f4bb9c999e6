import { join } from "node:path";
import type { StreamRecord } from "../catalog/catalog.ts";
import { currentLogOf, foundingMembers, ReplicaFiles } from "../group/replica-files.ts";
import { salvage, type Salvaged } from "../group/salvage.ts";
import { surveyLog } from "../log/survey.ts";
import type { StreamLabel } from "./local-stream.ts";
import type { ClusterParts } from "./parts.ts";
import { createHome, openHome, setAside, type Home } from "./replica-homes.ts";

export const STREAMS_DIRECTORY = "streams";
const REBUILDING = ".rebuilding";
const REBUILT = ".rebuilt";

/** The directories of a broker's stream replicas. No replica may be running in one that is changed. */
export class StreamShelf {
  readonly #parts: ClusterParts;
  readonly #directory: string;

  constructor(parts: ClusterParts) {
    this.#parts = parts;
    this.#directory = join(parts.directory, STREAMS_DIRECTORY);
  }

  /** The ids of the streams that have files here. It first ends a salvage that a crash has cut short. */
  async list(): Promise<string[]> {
    const { disk } = this.#parts.environment.host;
    await disk.makeDirectory(this.#directory);
    await disk.syncDirectory(this.#parts.directory);
    for (const name of await disk.list(this.#directory)) {
      if (name.endsWith(REBUILDING)) await disk.remove(this.#pathOf(name));
      if (name.endsWith(REBUILT)) await this.#adoptRebuilt(name.slice(0, -REBUILT.length));
    }
    return (await disk.list(this.#directory)).filter((name) => !name.includes("."));
  }

  open(id: string): Promise<Home<StreamLabel> | undefined> {
    return openHome(this.#parts.environment, this.#pathOf(id), false);
  }

  create({ id, epoch, account, definition }: StreamRecord, founders: readonly string[]): Promise<Home<StreamLabel>> {
    return createHome(this.#parts.environment, {
      group: id,
      epoch,
      directory: this.#pathOf(id),
      label: { account, definition },
      inMemory: definition.config.storage === "memory",
      founders,
    });
  }

  async remove(id: string): Promise<void> {
    const { host, marks } = this.#parts.environment;
    for (const name of await host.disk.list(this.#directory)) {
      if (name === id || name.startsWith(`${id}.`)) await host.disk.remove(this.#pathOf(name));
    }
    await host.disk.syncDirectory(this.#directory);
    await marks.release(id);
  }

  /** Returns where the files are now. */
  setAside(id: string): Promise<string> {
    return setAside(this.#parts.environment.host, this.#pathOf(id));
  }

  /** Replaces the replica with one that has what could be read of it and no other member. The old files are kept. */
  async salvage({ id, epoch, account, definition }: StreamRecord): Promise<Salvaged> {
    const { environment, segmentBytes } = this.#parts;
    const { host, marks, cache, broker } = environment;
    const { disk } = host;
    const survey = await surveyLog(disk, await currentLogOf(disk, this.#pathOf(id)));
    const founders = foundingMembers({ group: id, epoch }, [broker]);
    const identity = {
      group: id,
      epoch,
      replica: founders[0].replica,
      broker,
      founders,
      generation: 1,
      label: { account, definition },
    };
    const target = await ReplicaFiles.create(disk, this.#pathOf(id + REBUILDING), identity);
    const markedSequence = marks.find(id)?.lastSequence ?? 0;
    const salvaged = await salvage({ survey, markedSequence, target, definition, cache, segmentBytes });
    await disk.rename(target.directory, this.#pathOf(id + REBUILT));
    await disk.syncDirectory(this.#directory);
    await this.#adoptRebuilt(id);
    return salvaged;
  }

  async #adoptRebuilt(id: string): Promise<void> {
    const { host, marks } = this.#parts.environment;
    const files = await ReplicaFiles.open(host.disk, this.#pathOf(id + REBUILT), () => {});
    if ((await host.disk.list(this.#directory)).includes(id)) await this.setAside(id);
    await marks.reset(id, files?.identity.epoch ?? 0);
    await host.disk.rename(this.#pathOf(id + REBUILT), this.#pathOf(id));
    await host.disk.syncDirectory(this.#directory);
  }

  #pathOf(name: string): string {
    return join(this.#directory, name);
  }
}
