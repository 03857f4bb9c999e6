import type { ByteString } from "../bytes.ts";
import { readTable, writeTable, type FieldTable } from "./field-table.ts";
import { Malformed, WireReader, WireWriter } from "./wire.ts";

/** In the order of their flags, from the highest bit. */
const PROPERTIES = [
  ["contentType", "text"],
  ["contentEncoding", "text"],
  ["headers", "table"],
  ["deliveryMode", "octet"],
  ["priority", "octet"],
  ["correlationId", "text"],
  ["replyTo", "text"],
  ["expiration", "text"],
  ["messageId", "text"],
  ["timestamp", "time"],
  ["type", "text"],
  ["userId", "text"],
  ["appId", "text"],
  ["clusterId", "text"],
] as const;

const FIRST_FLAG = 0x8000;
const UNUSED_FLAGS = 0x0003;

interface Values {
  text: ByteString;
  table: FieldTable;
  octet: number;
  time: Buffer;
}

export type Properties = { [Entry in (typeof PROPERTIES)[number] as Entry[0]]?: Values[Entry[1]] };

/** From the flags on, as a content header has them. */
export function readProperties(bytes: Buffer, maxFields?: number): Properties {
  const reader = new WireReader(bytes);
  const flags = reader.u16();
  if (flags & UNUSED_FLAGS) throw new Malformed("it flags a property that does not exist");
  const properties: Record<string, unknown> = {};
  for (let position = 0; position < PROPERTIES.length; position++) {
    if ((flags & (FIRST_FLAG >> position)) === 0) continue;
    const [name, kind] = PROPERTIES[position];
    if (kind === "text") properties[name] = reader.shortString();
    else if (kind === "table") properties[name] = readTable(reader, maxFields);
    else properties[name] = kind === "octet" ? reader.u8() : reader.take(8);
  }
  if (!reader.done) throw new Malformed("bytes follow its last property");
  return properties;
}

export function writeProperties(properties: Properties): Buffer {
  const writer = new WireWriter();
  writer.u16(
    PROPERTIES.reduce((flags, [name], at) => flags | (properties[name] === undefined ? 0 : FIRST_FLAG >> at), 0),
  );
  for (const [name] of PROPERTIES) {
    const value = properties[name];
    if (typeof value === "string") writer.shortString(value);
    else if (typeof value === "number") writer.u8(value);
    else if (value instanceof Map) writeTable(writer, value);
    else if (value) writer.output.bytes(value);
  }
  return writer.output.take();
}
