import type { Logger } from "pino";
import { textOfBytes, type ByteString } from "../model/bytes.ts";
import type { Message } from "../model/message.ts";
import type { Operations } from "./parser.ts";
import type { Violation } from "./violations.ts";

/** Logs one client's operations as nats-server does, on their way to the session. Never a payload or a CONNECT's fields. */
export class Tracer implements Operations {
  readonly #logger: Logger;
  readonly #client: string;
  readonly #next: Operations;

  constructor(logger: Logger, client: string, next: Operations) {
    this.#logger = logger;
    this.#client = client;
    this.#next = next;
  }

  connect(json: string): void {
    this.#log("<<-", ["CONNECT"]);
    this.#next.connect(json);
  }

  publish(message: Message): void {
    const verb = message.headerLength > 0 ? "HPUB" : "PUB";
    this.#log("<<-", [verb, message.subject.text(), message.reply.text(), ...sizesOf(message)]);
    this.#next.publish(message);
  }

  subscribe(filter: ByteString, queue: ByteString, sid: ByteString): void {
    this.#log("<<-", ["SUB", ...[filter, queue, sid].map(textOfBytes)]);
    this.#next.subscribe(filter, queue, sid);
  }

  unsubscribe(sid: ByteString, afterMessages: number): void {
    this.#log("<<-", ["UNSUB", textOfBytes(sid), afterMessages || ""]);
    this.#next.unsubscribe(sid, afterMessages);
  }

  ping(): void {
    this.#log("<<-", ["PING"]);
    this.#next.ping();
  }

  pong(): void {
    this.#log("<<-", ["PONG"]);
    this.#next.pong();
  }

  violation(violation: Violation): void {
    this.#next.violation(violation);
  }

  sentLine(line: string): void {
    this.#log("->>", [line.startsWith("INFO ") ? "INFO" : line]);
  }

  sentMessage(sid: ByteString, message: Message): void {
    const verb = message.headerLength > 0 ? "HMSG" : "MSG";
    this.#log("->>", [verb, message.subject.text(), textOfBytes(sid), message.reply.text(), ...sizesOf(message)]);
  }

  #log(direction: string, words: (string | number)[]): void {
    // A subject may hold control characters, which must not reach a terminal.
    const line = words
      .filter((word) => word !== "")
      .join(" ")
      .replace(/\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
    this.#logger.trace("%s - %s [%s]", this.#client, direction, line);
  }
}

function sizesOf({ headerLength, payload }: Message): (string | number)[] {
  return [headerLength || "", payload.length];
}
