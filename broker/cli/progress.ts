import { formatBytes } from "../model/format.ts";
import { escapeLine } from "../model/safe-text.ts";

const REFRESH_MS = 250;
const CLEAR_LINE = "\r\x1b[K";

export const NO_PROGRESS_FLAG = ["--no-progress", "show no progress on a terminal"] as const;

/** One line on a terminal, written over and over. Elsewhere it shows nothing. */
export class Progress {
  #timer: NodeJS.Timeout | undefined;

  constructor() {
    // A terminal that has hung up must not end the process before it has tidied up.
    if (process.stderr.isTTY) process.stderr.on("error", () => {});
  }

  follow(describe: (seconds: number) => string): void {
    if (!process.stderr.isTTY) return;
    this.end();
    const startMs = performance.now();
    this.#timer = setInterval(() => {
      const line = escapeLine(describe((performance.now() - startMs) / 1000));
      process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || Infinity) - 1));
    }, REFRESH_MS);
  }

  end(): void {
    if (this.#timer) process.stderr.write(CLEAR_LINE);
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

/** Passes the chunks on, and shows how many bytes have gone by. */
export async function* withProgress(
  chunks: AsyncIterable<Uint8Array>,
  { label, totalBytes, progress: shown }: { label: string; totalBytes?: number; progress: boolean },
): AsyncGenerator<Uint8Array> {
  const progress = new Progress();
  const total = totalBytes === undefined ? "" : ` of ${formatBytes(totalBytes)}`;
  let bytes = 0;
  if (shown) progress.follow((seconds) => `${label}: ${formatBytes(bytes)}${total}, ${formatBytes(bytes / seconds)}/s`);
  try {
    for await (const chunk of chunks) {
      bytes += chunk.length;
      yield chunk;
    }
  } finally {
    progress.end();
  }
}
