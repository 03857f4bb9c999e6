import { Malformed } from "../model/amqp/wire.ts";
import { bytesOfText, textOfBytes, type ByteString } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";

const CODES = {
  CONNECTION_FORCED: 320,
  ACCESS_REFUSED: 403,
  NOT_FOUND: 404,
  RESOURCE_LOCKED: 405,
  PRECONDITION_FAILED: 406,
  FRAME_ERROR: 501,
  COMMAND_INVALID: 503,
  CHANNEL_ERROR: 504,
  UNEXPECTED_FRAME: 505,
  NOT_ALLOWED: 530,
  NOT_IMPLEMENTED: 540,
  INTERNAL_ERROR: 541,
} as const;

export const SHUTDOWN = "broker forced connection closure with reason 'shutdown'";

/** Closes a channel or a connection. The text is bytes, like the names in it. */
export class AmqpError extends Error {
  readonly code: number;

  constructor(kind: keyof typeof CODES, text: ByteString) {
    super(`${kind} - ${text}`);
    this.code = CODES[kind];
  }

  get endsConnection(): boolean {
    return this.code < 400 || this.code >= 500;
  }

  get isShutdown(): boolean {
    return this.message.endsWith(SHUTDOWN);
  }

  /** For the log. */
  get text(): string {
    return textOfBytes(this.message);
  }
}

export function preconditionFailed(text: ByteString): AmqpError {
  return new AmqpError("PRECONDITION_FAILED", text);
}

/** A resource in RabbitMQ's words. */
export function describe(kind: "queue" | "exchange", name: ByteString, vhost: ByteString): ByteString {
  return `${kind} '${name}' in vhost '${vhost}'`;
}

export function notFound(kind: "queue" | "exchange", name: ByteString, vhost: ByteString): AmqpError {
  return new AmqpError("NOT_FOUND", `no ${describe(kind, name, vhost)}`);
}

/** Undefined for a bug. */
export function asAmqpError(error: unknown): AmqpError | undefined {
  if (error instanceof AmqpError) return error;
  if (error instanceof Malformed) return new AmqpError("FRAME_ERROR", `a frame is malformed: ${error.message}`);
  if (!(error instanceof BrokerError)) return undefined;
  const text = bytesOfText(error.message);
  // Clients answer the loss of a connection by trying again, which is what helps here.
  const passes = error.failure === "unavailable" || error.failure === "streamOffline";
  return passes ? new AmqpError("INTERNAL_ERROR", `no majority of brokers answers: ${text}`) : preconditionFailed(text);
}
