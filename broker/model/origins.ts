import { createHash } from "node:crypto";
import { textOfBytes, type ByteString } from "./bytes.ts";
import type { StreamConfig, StreamOrigin, SubjectMapping } from "./stream-config.ts";

export const SOURCE_HEADER = "Nats-Stream-Source";
const LINK_PREFIX = "copy/";

/** What a stream copies from: its mirror, or its sources. */
export function originsOf({ mirror, sources }: Pick<StreamConfig, "mirror" | "sources">): StreamOrigin[] {
  return mirror ? [mirror] : (sources ?? []);
}

/** Whether the origin's name is that of a stream in the same account of this cluster. */
export function isLocal(origin: StreamOrigin): boolean {
  return origin.external === undefined;
}

/** A plain filter is a transform that changes nothing. */
export function mappingsOf({ filter, transforms }: StreamOrigin): SubjectMapping[] {
  return transforms.length > 0 ? transforms : [{ source: filter, destination: "" }];
}

/** Empty takes every subject. */
export function filtersOf(origin: StreamOrigin): string[] {
  const filters = mappingsOf(origin).map(({ source }) => source);
  return filters.some((each) => each === "" || each === ">") ? [] : filters;
}

/** The stream, the filters and the destinations, as the `Nats-Stream-Source` header spells them. */
export function labelsOf(origin: StreamOrigin): [stream: string, filters: string, destinations: string] {
  const { name, external, consumer } = origin;
  const stream =
    name + (external ? `:${shortHash(external.apiPrefix)}` : "") + (consumer ? `:C=${shortHash(consumer.name)}` : "");
  const mappings = mappingsOf(origin);
  return [
    stream,
    mappings.map(({ source }) => source || ">").join("\f"),
    mappings.map(({ destination }) => destination || ">").join("\f"),
  ];
}

/** Tells a stream's sources apart. One whose key changes is a new source, and starts anew. */
export function originKey(origin: StreamOrigin): string {
  return labelsOf(origin).join(" ");
}

/** The origins by the names under which the stream keeps their positions. */
export function linksOf(config: Pick<StreamConfig, "mirror" | "sources">): Map<string, StreamOrigin> {
  return new Map(originsOf(config).map((origin) => [LINK_PREFIX + originKey(origin), origin]));
}

export function readSourceHeader(value: ByteString): { link: string; sequence: number } | undefined {
  const [, stream, sequence, mappings] = /^([^ ]+) (\d{1,15}) ([^ ]+ [^ ]+)/.exec(textOfBytes(value)) ?? [];
  return stream === undefined ? undefined : { link: `${LINK_PREFIX}${stream} ${mappings}`, sequence: Number(sequence) };
}

export function isCopyLink(link: string): boolean {
  return link.startsWith(LINK_PREFIX);
}

/** The consumer that keeps an origin's messages for this stream. Made of names alone, it still fits after a restore. */
export function holderOf({ name, mirror }: StreamConfig, origin: StreamOrigin): string {
  return `JS_${mirror ? "MIRROR" : "SRC"}_${shortHash(`${name} ${originKey(origin)}`)}`;
}

const HASH_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/** The same eight characters that nats-server makes of a name. */
export function shortHash(text: string): string {
  const digest = createHash("sha256").update(text).digest();
  return Array.from(digest.subarray(0, 8), (byte) => HASH_DIGITS[byte % HASH_DIGITS.length]).join("");
}
