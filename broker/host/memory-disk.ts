import { basename, dirname } from "node:path";
import { ByteWriter } from "../model/byte-writer.ts";
import type { Clock, Disk, DiskFile } from "./host.ts";

/** Files that live as long as the process, so that a memory stream runs the same log as a file stream. */
export class MemoryDisk implements Disk {
  readonly #files = new Map<string, ByteWriter>();
  readonly #directories = new Set<string>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async open(path: string): Promise<DiskFile> {
    const file = this.#files.get(path) ?? new ByteWriter();
    this.#files.set(path, file);
    return {
      write: async (position, parts) => {
        const length = file.length;
        file.length = position;
        for (const part of parts) file.bytes(part);
        file.length = Math.max(length, file.length);
      },
      truncate: async (length) => {
        file.length = length;
      },
      close: async () => {},
    };
  }

  async read(path: string, position: number, length: number): Promise<Buffer> {
    // A scan that only ever awaited settled promises would starve the sockets.
    await new Promise<void>((resolve) => this.#clock.atTurnEnd(resolve));
    const file = this.#file(path);
    return Buffer.from(file.region.bytes.subarray(position, Math.min(position + length, file.length)));
  }

  async size(path: string): Promise<number> {
    return this.#file(path).length;
  }

  async list(directory: string): Promise<string[]> {
    const paths = [...this.#directories, ...this.#files.keys()];
    return paths.filter((path) => dirname(path) === directory).map((path) => basename(path));
  }

  async space(): ReturnType<Disk["space"]> {
    return { freeBytes: Infinity, totalBytes: Infinity };
  }

  async makeDirectory(path: string): Promise<void> {
    this.#directories.add(path);
  }

  async syncDirectory(): Promise<void> {}

  async rename(from: string, to: string): Promise<void> {
    this.#files.set(to, this.#file(from));
    this.#files.delete(from);
  }

  async remove(path: string): Promise<void> {
    for (const names of [this.#files, this.#directories]) {
      for (const name of names.keys()) if (name === path || name.startsWith(`${path}/`)) names.delete(name);
    }
  }

  #file(path: string): ByteWriter {
    const file = this.#files.get(path);
    if (!file) throw Object.assign(new Error(`no such file: ${path}`), { code: "ENOENT" });
    return file;
  }
}
