import { Catalog, type CatalogChange, type SavedCatalog } from "../catalog/catalog.ts";
import type { LiveData } from "../log/upkeep.ts";
import type { Region } from "../model/bytes.ts";
import { readJsonRecord } from "../model/records.ts";
import type { SectionReader, SectionWriter } from "../model/sections.ts";
import { SequenceSet } from "../stream/sequence-set.ts";
import type { Machine } from "./machine.ts";

/** The catalog twice: as the whole log has it, for deciding, and as far as it is committed, for acting on. */
export class CatalogMachine implements Machine {
  readonly lastSequence = 0;
  latest: Catalog = new Catalog();
  committed: Catalog = new Catalog();
  #uncommitted: { index: number; change: CatalogChange }[] = [];

  apply(region: Region, at: number, index: number): void {
    const change = readJsonRecord(region, at) as CatalogChange;
    this.latest.apply(change);
    this.#uncommitted.push({ index, change });
  }

  /** Returns the changes that this commits. */
  commitUpTo(index: number): CatalogChange[] {
    const waiting = this.#uncommitted.findIndex((pending) => pending.index > index);
    const changes = this.#uncommitted.splice(0, waiting < 0 ? Infinity : waiting).map(({ change }) => change);
    for (const change of changes) this.committed.apply(change);
    return changes;
  }

  liveData(): LiveData {
    return { live: new SequenceSet(), bytes: 0, compress: false };
  }

  save(writer: SectionWriter): void {
    writer.json(this.latest.save());
  }

  load(reader: SectionReader): void {
    const saved = reader.json() as SavedCatalog;
    this.latest = Catalog.of(saved);
    this.committed = Catalog.of(saved);
  }
}
