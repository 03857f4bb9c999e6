import type { ByteString } from "../bytes.ts";
import { Malformed, WireReader, WireWriter } from "./wire.ts";

/** The types are RabbitMQ's, which all clients follow where they differ from the specification's. */
const FIXED_BYTES = { t: 1, b: 1, B: 1, s: 2, u: 2, I: 4, i: 4, l: 8, f: 4, d: 8, D: 5, T: 8, V: 0 } as const;
const MAX_DEPTH = 32;

type FixedType = keyof typeof FIXED_BYTES;

/** A value keeps its type and its bytes, so that a table which is written again is the same. */
export type Field =
  | { type: FixedType; bytes: Buffer }
  | { type: "S" | "x"; text: ByteString }
  | { type: "A"; items: Field[] }
  | { type: "F"; table: FieldTable };

export type FieldTable = Map<ByteString, Field>;

/** Of what a client sends in one frame, since a field in memory takes a hundred times its bytes. */
export const MAX_FIELDS = 2048;

export function readTable(reader: WireReader, maxFields: number = Infinity): FieldTable {
  return readNested(reader, { fieldsLeft: maxFields }, 0);
}

function readNested(reader: WireReader, budget: { fieldsLeft: number }, depth: number): FieldTable {
  const table: FieldTable = new Map();
  for (const entries = new WireReader(reader.take(reader.u32())); !entries.done;) {
    table.set(entries.shortString(), readField(entries, budget, depth));
  }
  return table;
}

function readField(reader: WireReader, budget: { fieldsLeft: number }, depth: number): Field {
  if (budget.fieldsLeft-- === 0) throw new Malformed(`a table may have ${MAX_FIELDS} fields in all`);
  const type = String.fromCharCode(reader.u8());
  if (type === "S" || type === "x") return { type, text: reader.longString() };
  if (type in FIXED_BYTES) return { type: type as FixedType, bytes: reader.take(FIXED_BYTES[type as FixedType]) };
  if (type !== "A" && type !== "F") throw new Malformed(`a field has the unknown type ${JSON.stringify(type)}`);
  if (depth === MAX_DEPTH) throw new Malformed(`tables and arrays may be nested ${MAX_DEPTH} deep`);
  if (type === "F") return { type, table: readNested(reader, budget, depth + 1) };
  const items: Field[] = [];
  for (const array = new WireReader(reader.take(reader.u32())); !array.done;)
    items.push(readField(array, budget, depth + 1));
  return { type, items };
}

export function writeTable(writer: WireWriter, table: FieldTable): void {
  const start = writer.beginSized();
  for (const [name, field] of table) {
    writer.shortString(name);
    writeField(writer, field);
  }
  writer.endSized(start);
}

function writeField(writer: WireWriter, field: Field): void {
  writer.u8(field.type.charCodeAt(0));
  if ("bytes" in field) return writer.output.bytes(field.bytes);
  if ("text" in field) return writer.longString(field.text);
  if ("table" in field) return writeTable(writer, field.table);
  const start = writer.beginSized();
  for (const item of field.items) writeField(writer, item);
  writer.endSized(start);
}

/** For JSON. It is the same for tables that differ only in their order. */
export function packTable(table: FieldTable): string {
  const writer = new WireWriter();
  writeTable(writer, new Map([...table].sort(([left], [right]) => (left < right ? -1 : 1))));
  return writer.output.take().toString("base64");
}

export function unpackTable(packed: string): FieldTable {
  return readTable(new WireReader(Buffer.from(packed, "base64")));
}

export function textOf(field: Field | undefined): ByteString | undefined {
  return field?.type === "S" ? field.text : undefined;
}

export function flagOf(field: Field | undefined): boolean | undefined {
  return field?.type === "t" ? field.bytes[0] !== 0 : undefined;
}

/** Of any width. */
export function integerOf(field: Field | undefined): number | undefined {
  switch (field?.type) {
    case "b":
    case "s":
    case "I":
      return field.bytes.readIntBE(0, field.bytes.length);
    case "B":
    case "u":
    case "i":
      return field.bytes.readUIntBE(0, field.bytes.length);
    case "l":
      return Number(field.bytes.readBigInt64BE());
    default:
      return undefined;
  }
}

export function numberOf(field: Field | undefined): number | undefined {
  if (field?.type === "f") return field.bytes.readFloatBE();
  if (field?.type === "d") return field.bytes.readDoubleBE();
  return field?.type === "T" ? Number(field.bytes.readBigUInt64BE()) : integerOf(field);
}

/** Numbers are the same whatever their widths, since clients choose those. */
export function sameValue(left: Field, right: Field): boolean {
  if ("text" in left) return "text" in right && left.text === right.text;
  if (left.type === right.type && "bytes" in left && "bytes" in right) return left.bytes.equals(right.bytes);
  if ("bytes" in left) return numberOf(left) !== undefined && numberOf(left) === numberOf(right);
  return packTable(new Map([["", left]])) === packTable(new Map([["", right]]));
}

export const text = (value: ByteString): Field => ({ type: "S", text: value });
export const flag = (value: boolean): Field => ({ type: "t", bytes: Buffer.of(Number(value)) });
export const long = (value: number): Field => ({ type: "l", bytes: eightBytes(value) });
export const timestamp = (seconds: number): Field => ({ type: "T", bytes: eightBytes(seconds) });

export function tableOf(fields: Record<ByteString, Field>): FieldTable {
  return new Map(Object.entries(fields));
}

function eightBytes(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes;
}
