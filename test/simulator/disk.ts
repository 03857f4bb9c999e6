import { basename, dirname } from "node:path";
import type { Disk, DiskFile } from "../../broker/host/host.ts";
import type { Chance, Life } from "./world.ts";

const SECTOR_BYTES = 512;

/** A write that no sync has covered, with the bytes that it replaced. */
interface Dirty {
  position: number;
  length: number;
  before: Buffer;
  sizeBefore: number;
}

class File {
  bytes = Buffer.alloc(0);
  size = 0;
  dirty: Dirty[] = [];

  resize(size: number): void {
    if (size > this.bytes.length) this.bytes = Buffer.concat([this.bytes], size * 2);
    if (size < this.size) this.bytes.fill(0, size, this.size);
    this.size = size;
  }
}

class Directory {
  entries = new Map<string, File | Directory>();
  durable = new Map<string, File | Directory>();
  /** Changes of names since the last sync, each of them atomic. */
  pending: [name: string, node: File | Directory | undefined][][] = [];

  change(...edits: [string, File | Directory | undefined][]): void {
    applyEdits(this.entries, edits);
    this.pending.push(edits);
  }

  keep(count: number): void {
    for (const edits of this.pending.splice(0, count)) applyEdits(this.durable, edits);
  }
}

function applyEdits(entries: Map<string, File | Directory>, edits: [string, File | Directory | undefined][]): void {
  for (const [name, node] of edits) {
    if (node) entries.set(name, node);
    else entries.delete(name);
  }
}

/** Without a stack, which would cost more than the rest of a failed call. */
const systemError = (code: string, path: string): Error =>
  Object.assign(Object.create(Error.prototype), { message: `${code}: ${path}`, code });

/** A volume that outlives processes, and keeps through a power cut only what it has promised to. */
export class Volume {
  /** False makes it claim syncs that it has not done. */
  static syncs = true;
  /** While set, writes fail. */
  failing = false;
  capacityBytes = Infinity;
  slowness = 1;
  readonly #chance: Chance;
  readonly #root = new Directory();

  constructor(chance: Chance) {
    this.#chance = chance;
  }

  get usedBytes(): number {
    return [...this.files().values()].reduce((sum, file) => sum + file.size, 0);
  }

  files(directory = this.#root, path = "", found = new Map<string, File>()): Map<string, File> {
    for (const [name, node] of directory.entries) {
      if (node instanceof File) found.set(`${path}/${name}`, node);
      else this.files(node, `${path}/${name}`, found);
    }
    return found;
  }

  /** Behind the back of any program. */
  erase(path: string): void {
    const parent = this.#directory(dirname(path));
    parent.change([basename(path), undefined]);
    parent.keep(Infinity);
  }

  /** Of unsynced writes any sectors survive, and of a directory's unsynced changes the first few. */
  cutPower(directory = this.#root): void {
    directory.keep(this.#chance.below(directory.pending.length + 1));
    directory.pending = [];
    directory.entries = new Map(directory.durable);
    for (const node of directory.entries.values()) {
      if (node instanceof Directory) this.cutPower(node);
      else for (const dirty of node.dirty.splice(0).reverse()) this.#tear(node, dirty);
    }
  }

  mount(life: Life): Disk {
    const later = <Result>(meanMs: number, effect: () => Result): Promise<Result> =>
      new Promise((resolve, reject) =>
        life.after(meanMs * this.#chance.between(0.2, 1.8) * this.slowness, () => {
          try {
            resolve(effect());
          } catch (error) {
            reject(error);
          }
        }),
      );
    const open = (path: string, file: File): DiskFile => ({
      write: async (position, parts) => {
        const dirty = await later(0.1, () => this.#write(path, file, position, Buffer.concat(parts)));
        await later(1, () => {
          if (this.failing) throw systemError("EIO", path);
          if (Volume.syncs) file.dirty = file.dirty.filter((other) => other !== dirty);
        });
      },
      truncate: (length) =>
        later(1, () => {
          file.resize(length);
          if (Volume.syncs) file.dirty = [];
        }),
      close: async () => {},
    });
    return {
      open: (path) => later(0.1, () => open(path, this.#create(path, () => new File()) as File)),
      read: (path, position, length) =>
        later(0.2, () => {
          const { bytes, size } = this.#find(path) as File;
          return Buffer.from(bytes.subarray(position, Math.min(position + length, size)));
        }),
      size: (path) => later(0.05, () => (this.#find(path) as File).size),
      list: (path) => later(0.05, () => [...this.#directory(path).entries.keys()].sort()),
      space: async () => {
        const totalBytes = this.capacityBytes;
        return { totalBytes, freeBytes: totalBytes === Infinity ? totalBytes : totalBytes - this.usedBytes };
      },
      makeDirectory: (path) => later(0.1, () => this.#makeDirectory(path)),
      syncDirectory: (path) => later(1, () => this.#directory(path).keep(Infinity)),
      rename: (from, to) =>
        later(0.1, () =>
          this.#directory(dirname(from)).change([basename(to), this.#find(from)], [basename(from), undefined]),
        ),
      remove: (path) =>
        later(0.1, () => {
          if (this.#lookUp(path)) this.#directory(dirname(path)).change([basename(path), undefined]);
        }),
    };
  }

  #write(path: string, file: File, position: number, bytes: Buffer): Dirty {
    const end = position + bytes.length;
    if (end > file.size && this.capacityBytes < Infinity && this.usedBytes + end - file.size > this.capacityBytes) {
      throw systemError("ENOSPC", path);
    }
    const sizeBefore = file.size;
    file.resize(Math.max(sizeBefore, end));
    const dirty = {
      position,
      length: bytes.length,
      before: Buffer.from(file.bytes.subarray(position, end)),
      sizeBefore,
    };
    bytes.copy(file.bytes, position);
    file.dirty.push(dirty);
    return dirty;
  }

  #tear(file: File, { position, length, before, sizeBefore }: Dirty): void {
    const end = Math.min(position + length, file.size);
    for (let at = position; at < end;) {
      const next = Math.min(end, at - (at % SECTOR_BYTES) + SECTOR_BYTES);
      if (this.#chance.happens(0.5)) before.copy(file.bytes, at, at - position, next - position);
      at = next;
    }
    if (sizeBefore < file.size && this.#chance.happens(0.5))
      file.resize(sizeBefore + this.#chance.below(file.size - sizeBefore));
  }

  #makeDirectory(path: string): void {
    if (this.#lookUp(path)) return;
    this.#makeDirectory(dirname(path));
    this.#create(path, () => new Directory());
  }

  #create(path: string, make: () => File | Directory): File | Directory {
    if (!this.#lookUp(path)) this.#directory(dirname(path)).change([basename(path), make()]);
    return this.#find(path);
  }

  #lookUp(path: string): File | Directory | undefined {
    let node: File | Directory | undefined = this.#root;
    for (const name of path.split("/"))
      if (name !== "") node = node instanceof Directory ? node.entries.get(name) : undefined;
    return node;
  }

  #find(path: string): File | Directory {
    const node = this.#lookUp(path);
    if (!node) throw systemError("ENOENT", path);
    return node;
  }

  #directory(path: string): Directory {
    return this.#find(path) as Directory;
  }
}
