import { join } from "node:path";
import type { Clock, Disk, DiskFile } from "../host/host.ts";
import { sleep } from "../host/waiting.ts";
import { hasCode } from "./file-header.ts";

const RETRY_MS = 100;
/** Publishes stop while less than this is free, or a tenth of a small volume. */
const RESERVE_BYTES = 256 * 1024 * 1024;
/** Given up when something else has filled the volume, so that acks and deletes can still be written. */
const BALLAST_BYTES = 4 * 1024 * 1024;
const BALLAST_BELOW_BYTES = 4 * RESERVE_BYTES;
const BALLAST_FILE = "ballast";

/** Knows how much room the volume has, and makes writes wait for room rather than fail. */
export class DiskSpace {
  /** The disk for everything that the broker keeps. */
  readonly disk: Disk;
  readonly #bare: Disk;
  readonly #clock: Clock;
  readonly #directory: string;
  #measuredBytes = Infinity;
  #totalBytes = Infinity;
  #writtenSince = 0;
  #waiting = 0;
  #ballast: "unknown" | "held" | "spent" = "unknown";
  #measuring: Promise<void> | undefined;

  constructor(disk: Disk, clock: Clock, directory: string) {
    this.#bare = disk;
    this.#clock = clock;
    this.#directory = directory;
    this.disk = {
      ...disk,
      open: async (path) => this.#patientFile(await this.#patiently(() => disk.open(path))),
      makeDirectory: (path) => this.#patiently(() => disk.makeDirectory(path)),
      rename: (from, to) => this.#patiently(() => disk.rename(from, to)),
    };
  }

  get freeBytes(): number {
    return this.#waiting > 0 ? 0 : this.#measuredBytes - this.#writtenSince;
  }

  get totalBytes(): number {
    return this.#totalBytes;
  }

  /** What new messages may still take. */
  get spareBytes(): number {
    return this.freeBytes - Math.min(RESERVE_BYTES, this.#totalBytes / 10);
  }

  get tight(): boolean {
    return this.spareBytes <= 0;
  }

  /** Does nothing while an earlier call is at work. */
  measure(): Promise<void> {
    return (this.#measuring ??= this.#measure().finally(() => (this.#measuring = undefined)));
  }

  async settled(): Promise<void> {
    await this.#measuring;
  }

  async #measure(): Promise<void> {
    const written = this.#writtenSince;
    const { freeBytes, totalBytes } = await this.#bare.space(this.#directory);
    this.#measuredBytes = freeBytes;
    this.#totalBytes = totalBytes;
    this.#writtenSince -= written;
    const bytes = Math.floor(Math.min(BALLAST_BYTES, totalBytes / 50));
    const wanted = freeBytes < BALLAST_BELOW_BYTES && this.spareBytes > bytes;
    if (wanted && this.#ballast !== "held") await this.#layBallast(bytes);
  }

  async #layBallast(bytes: number): Promise<void> {
    const path = join(this.#directory, BALLAST_FILE);
    this.#ballast = "held";
    try {
      const file = await this.#bare.open(path);
      const whole = (await this.#bare.size(path)) >= bytes;
      await (whole ? file.close() : file.write(0, [Buffer.alloc(bytes)]).finally(() => file.close()));
    } catch (error) {
      if (!isFull(error) && this.#ballast === "held") throw error;
      this.#ballast = "unknown";
    }
  }

  #patientFile(file: DiskFile): DiskFile {
    return {
      ...file,
      write: (position, parts) => {
        for (const part of parts) this.#writtenSince += part.length;
        return this.#patiently(() => file.write(position, parts));
      },
    };
  }

  /** Unlike a sync that is merely repeated, this writes all the bytes again, so its success means what it says. */
  async #patiently<Result>(attempt: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (!isFull(error)) throw error;
      }
      this.#waiting++;
      if (this.#ballast === "spent") await sleep(this.#clock, RETRY_MS);
      else await this.#bare.remove(join(this.#directory, BALLAST_FILE));
      this.#ballast = "spent";
      this.#measuredBytes = Math.min(this.#measuredBytes, this.#writtenSince);
      this.#waiting--;
    }
  }
}

function isFull(error: unknown): boolean {
  return hasCode(error, "ENOSPC") || hasCode(error, "EDQUOT");
}
