import pino, { type DestinationStream, type Logger } from "pino";
import type { LogFormat } from "../config/options.ts";
import { StartupError } from "../model/errors.ts";
import { escapeLine, escapeLines } from "../model/safe-text.ts";

const STDERR = 2;
const NATS_LEVELS: Readonly<Record<string, string>> = {
  trace: "TRC",
  debug: "DBG",
  info: "INF",
  warn: "WRN",
  error: "ERR",
  fatal: "FTL",
};

export interface Log {
  logger: Logger;
  /** Opens the file again, after something has moved it away. */
  reopen(): void;
}

/** Writes are synchronous, so the last line before an exit is never lost. */
export async function openLog(level: string, format: LogFormat, file: string | undefined): Promise<Log> {
  const sink = openSink(file);
  // A full disk or a closed pipe must not take the broker down, and there is nowhere left to report it.
  sink.on("error", () => {});
  const formatLine = await lineFormatter(format, file === undefined && process.stderr.isTTY);
  const destination: DestinationStream = { write: (json) => void sink.write(formatLine(json)) };
  const options = { level, base: null, timestamp: pino.stdTimeFunctions.isoTime };
  const logger = pino({ ...options, formatters: { level: (label) => ({ level: label }) } }, destination);
  return { logger, reopen: file === undefined ? () => {} : () => sink.reopen() };
}

function openSink(file: string | undefined): ReturnType<typeof pino.destination> {
  try {
    // The bound holds what piles up while writes fail; lines past it are dropped.
    return pino.destination({ dest: file ?? STDERR, sync: true, mode: 0o640, maxLength: 16 * 1024 * 1024 });
  } catch (error) {
    throw new StartupError(`Cannot open the log file: ${(error as Error).message}.`);
  }
}

async function lineFormatter(format: LogFormat, colorize: boolean): Promise<(json: string) => string> {
  if (format === "json") return (json) => json;
  if (format === "nats") return natsLine;
  const { prettyFactory } = await import("pino-pretty");
  const prettify = prettyFactory({ colorize, singleLine: true, translateTime: "SYS:HH:MM:ss.l" });
  const escaping = (key: string, value: unknown): unknown =>
    typeof value !== "string" ? value : key === "stack" ? escapeLines(value) : escapeLine(value);
  return (json) => prettify(JSON.parse(json, escaping));
}

/** `[pid] 2026/01/02 15:04:05.000000 [INF] text`, in local time, as launchers of nats-server read it. */
function natsLine(json: string): string {
  const { level, time, msg, ...fields } = JSON.parse(json) as { level: string; time: string; msg?: string };
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString();
  const stamp = `${local.slice(0, 10).replaceAll("-", "/")} ${local.slice(11, 23)}000`;
  const details = Object.keys(fields).length > 0 ? ` ${JSON.stringify(fields)}` : "";
  return `[${process.pid}] ${stamp} [${NATS_LEVELS[level]}] ${escapeLine(`${msg ?? ""}${details}`)}\n`;
}
