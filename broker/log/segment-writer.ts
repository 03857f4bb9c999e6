import { dirname } from "node:path";
import type { Disk, DiskFile } from "../host/host.ts";
import type { Stopwatch } from "../model/counters.ts";
import { FILE_HEADER_BYTES, fileHeader } from "./file-header.ts";

interface Write {
  path: string;
  position: number;
  parts: Buffer[];
  lastIndex: number;
}

export interface WriteListener {
  synced(lastIndex: number): void;
  /** Final: after a failed sync the kernel may have dropped the pages, so a retry would prove nothing. */
  failed(error: Error): void;
}

/** Writes entries in order with one sync in flight. What arrives during a sync shares the next. */
export class SegmentWriter {
  syncsTotal = 0;
  readonly #disk: Disk;
  readonly #listener: WriteListener;
  readonly #stopwatch: Stopwatch | undefined;
  readonly #queue: Write[] = [];
  #open: { path: string; file: DiskFile } | undefined;
  #running: Promise<void> | undefined;

  constructor(disk: Disk, listener: WriteListener, stopwatch: Stopwatch | undefined) {
    this.#disk = disk;
    this.#listener = listener;
    this.#stopwatch = stopwatch;
  }

  add(path: string, position: number, bytes: Buffer, lastIndex: number): void {
    const last = this.#queue.at(-1);
    if (last?.path === path) {
      last.parts.push(bytes);
      last.lastIndex = lastIndex;
    } else if (position === FILE_HEADER_BYTES) {
      this.#queue.push({ path, position: 0, parts: [fileHeader("MRSG"), bytes], lastIndex });
    } else {
      this.#queue.push({ path, position, parts: [bytes], lastIndex });
    }
  }

  start(): void {
    if (this.#queue.length > 0) this.#running ??= this.#run();
  }

  /** Waits for the queued writes and closes the file, which a later write opens again. */
  async close(): Promise<void> {
    this.start();
    await this.#running;
    await this.#closeFile();
  }

  /** For a file that gets no more writes. Deleting it frees nothing while it is open. */
  async release(path: string): Promise<void> {
    if (this.#open?.path === path) await this.#closeFile();
  }

  async #run(): Promise<void> {
    try {
      let writing = this.#write(this.#queue.shift());
      while (writing) {
        const lastIndex = await writing;
        // The disk starts on the next write while the outputs of this one are sent.
        writing = this.#write(this.#queue.shift());
        this.#listener.synced(lastIndex);
        writing ??= this.#write(this.#queue.shift());
      }
      this.#running = undefined;
    } catch (error) {
      this.#listener.failed(error as Error);
    }
  }

  #write(write: Write | undefined): Promise<number> | undefined {
    return write && this.#writeThrough(write);
  }

  async #writeThrough({ path, position, parts, lastIndex }: Write): Promise<number> {
    if (this.#open?.path !== path) {
      await this.#closeFile();
      this.#open = { path, file: await this.#disk.open(path) };
      await this.#disk.syncDirectory(dirname(path));
    }
    const stopwatch = this.#stopwatch;
    const startMs = stopwatch?.clock.nowMs() ?? 0;
    await this.#open.file.write(position, parts);
    stopwatch?.latencies.add(stopwatch.clock.nowMs() - startMs);
    this.syncsTotal++;
    return lastIndex;
  }

  async #closeFile(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.file.close();
  }
}
