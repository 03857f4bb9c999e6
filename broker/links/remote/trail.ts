import type { ByteWriter } from "../../model/byte-writer.ts";
import { Region } from "../../model/bytes.ts";
import { headerTextOf } from "../../model/message.ts";
import { shortHash } from "../../model/origins.ts";
import { MessageRecord } from "../../model/records.ts";
import type { StreamConfig, StreamOrigin } from "../../model/stream-config.ts";
import { parseTimeMicros } from "../../model/time-text.ts";

const HEADER = "Millrace-Via";
const TRAIL = new RegExp(`\r\n${HEADER}:([^\r]*)`);
/** Ends a loop whose streams cannot be told apart. */
const MAX_HOPS = 16;

/**
 * Keeps sources between clusters from going round. Each hop adds `route/stream` to a header: how the source named its
 * origin, and which stream that was. A message is left out if it has been in this stream, or if the origin took it by
 * a route that this stream has too, and so gets it first hand.
 */
export class Trail {
  readonly #hop: string;
  readonly #ownMark: string;
  readonly #otherRoutes: string[];
  readonly #stamped = new MessageRecord();

  /** `originCreated` is empty where the origin does not say. */
  constructor(stream: StreamConfig, createdMicros: number, origin: StreamOrigin, originCreated: string) {
    const route = routeOf(origin);
    this.#hop = `${route}/${streamMark(origin.name, parseTimeMicros(originCreated) ?? 0)}`;
    this.#ownMark = `/${streamMark(stream.name, createdMicros)}`;
    const routes = (stream.sources ?? []).filter(({ external }) => external).map(routeOf);
    this.#otherRoutes = routes.filter((other) => other !== route).map((other) => `${other}/`);
  }

  pack(message: MessageRecord, into: ByteWriter): void {
    const { subject, payload, headerLength } = message;
    const bodyStart = payload.start + headerLength;
    const block = headerTextOf(message);
    const trail = TRAIL.exec(block)?.[1].trim();
    if (trail && this.#isEcho(trail)) return;
    const others = (trail === undefined ? block : block.replace(TRAIL, "")).replace(/(\r\n)+$/, "") || "NATS/1.0";
    const headers = `${others}\r\n${HEADER}: ${trail ? `${trail} ` : ""}${this.#hop}\r\n\r\n`;
    const bytes = Buffer.allocUnsafe(headers.length + payload.end - bodyStart);
    payload.region.bytes.copy(bytes, bytes.write(headers, "latin1"), bodyStart, payload.end);
    const stamped = this.#stamped;
    stamped.subject.pointAt(subject);
    stamped.payload.set(new Region(bytes), 0, bytes.length);
    stamped.headerLength = headers.length;
    stamped.sequence = message.sequence;
    stamped.timeMicros = message.timeMicros;
    stamped.write(into);
  }

  #isEcho(trail: string): boolean {
    if (trail.includes(this.#ownMark) || this.#otherRoutes.some((route) => trail.includes(route))) return true;
    return trail.split(" ").length >= MAX_HOPS;
  }
}

function routeOf({ name, external }: StreamOrigin): string {
  return shortHash(`${external?.apiPrefix} ${name}`);
}

function streamMark(name: string, createdMicros: number): string {
  return shortHash(`${name} ${createdMicros}`);
}
