import { MAX_FIELDS, readTable, writeTable, type FieldTable } from "../model/amqp/field-table.ts";
import { WireReader, type WireWriter } from "../model/amqp/wire.ts";
import type { ByteString } from "../model/bytes.ts";

interface Kinds {
  bit: boolean;
  u8: number;
  u16: number;
  u32: number;
  u64: number;
  short: ByteString;
  long: ByteString;
  table: FieldTable;
}

const CLOSE = { code: "u16", text: "short", classId: "u16", methodId: "u16" } as const;
const TUNE = { channelMax: "u16", frameMax: "u32", heartbeat: "u16" } as const;
const EXCHANGE_BINDING = {
  reserved: "u16",
  destination: "short",
  source: "short",
  key: "short",
  noWait: "bit",
  arguments: "table",
} as const;

/** The class and the method of each, then its fields in their order. It is AMQP 0-9-1 with RabbitMQ's extensions. */
const METHODS = {
  "connection.start": [10, 10, { major: "u8", minor: "u8", properties: "table", mechanisms: "long", locales: "long" }],
  "connection.start-ok": [10, 11, { properties: "table", mechanism: "short", response: "long", locale: "short" }],
  "connection.tune": [10, 30, TUNE],
  "connection.tune-ok": [10, 31, TUNE],
  "connection.open": [10, 40, { vhost: "short", reserved: "short", reservedBit: "bit" }],
  "connection.open-ok": [10, 41, { reserved: "short" }],
  "connection.close": [10, 50, CLOSE],
  "connection.close-ok": [10, 51, {}],
  "connection.blocked": [10, 60, { reason: "short" }],
  "connection.unblocked": [10, 61, {}],
  "connection.update-secret": [10, 70, { secret: "long", reason: "short" }],
  "connection.update-secret-ok": [10, 71, {}],
  "channel.open": [20, 10, { reserved: "short" }],
  "channel.open-ok": [20, 11, { reserved: "long" }],
  "channel.flow": [20, 20, { active: "bit" }],
  "channel.flow-ok": [20, 21, { active: "bit" }],
  "channel.close": [20, 40, CLOSE],
  "channel.close-ok": [20, 41, {}],
  "exchange.declare": [
    40,
    10,
    {
      reserved: "u16",
      exchange: "short",
      type: "short",
      passive: "bit",
      durable: "bit",
      autoDelete: "bit",
      internal: "bit",
      noWait: "bit",
      arguments: "table",
    },
  ],
  "exchange.declare-ok": [40, 11, {}],
  "exchange.delete": [40, 20, { reserved: "u16", exchange: "short", ifUnused: "bit", noWait: "bit" }],
  "exchange.delete-ok": [40, 21, {}],
  "exchange.bind": [40, 30, EXCHANGE_BINDING],
  "exchange.bind-ok": [40, 31, {}],
  "exchange.unbind": [40, 40, EXCHANGE_BINDING],
  "exchange.unbind-ok": [40, 51, {}],
  "queue.declare": [
    50,
    10,
    {
      reserved: "u16",
      queue: "short",
      passive: "bit",
      durable: "bit",
      exclusive: "bit",
      autoDelete: "bit",
      noWait: "bit",
      arguments: "table",
    },
  ],
  "queue.declare-ok": [50, 11, { queue: "short", messages: "u32", consumers: "u32" }],
  "queue.bind": [
    50,
    20,
    { reserved: "u16", queue: "short", exchange: "short", key: "short", noWait: "bit", arguments: "table" },
  ],
  "queue.bind-ok": [50, 21, {}],
  "queue.purge": [50, 30, { reserved: "u16", queue: "short", noWait: "bit" }],
  "queue.purge-ok": [50, 31, { messages: "u32" }],
  "queue.delete": [50, 40, { reserved: "u16", queue: "short", ifUnused: "bit", ifEmpty: "bit", noWait: "bit" }],
  "queue.delete-ok": [50, 41, { messages: "u32" }],
  "queue.unbind": [50, 50, { reserved: "u16", queue: "short", exchange: "short", key: "short", arguments: "table" }],
  "queue.unbind-ok": [50, 51, {}],
  "basic.qos": [60, 10, { size: "u32", count: "u16", global: "bit" }],
  "basic.qos-ok": [60, 11, {}],
  "basic.consume": [
    60,
    20,
    {
      reserved: "u16",
      queue: "short",
      consumerTag: "short",
      noLocal: "bit",
      noAck: "bit",
      exclusive: "bit",
      noWait: "bit",
      arguments: "table",
    },
  ],
  "basic.consume-ok": [60, 21, { consumerTag: "short" }],
  "basic.cancel": [60, 30, { consumerTag: "short", noWait: "bit" }],
  "basic.cancel-ok": [60, 31, { consumerTag: "short" }],
  "basic.publish": [60, 40, { reserved: "u16", exchange: "short", key: "short", mandatory: "bit", immediate: "bit" }],
  "basic.return": [60, 50, { code: "u16", text: "short", exchange: "short", key: "short" }],
  "basic.deliver": [60, 60, { consumerTag: "short", tag: "u64", redelivered: "bit", exchange: "short", key: "short" }],
  "basic.get": [60, 70, { reserved: "u16", queue: "short", noAck: "bit" }],
  "basic.get-ok": [60, 71, { tag: "u64", redelivered: "bit", exchange: "short", key: "short", messages: "u32" }],
  "basic.get-empty": [60, 72, { reserved: "short" }],
  "basic.ack": [60, 80, { tag: "u64", multiple: "bit" }],
  "basic.reject": [60, 90, { tag: "u64", requeue: "bit" }],
  "basic.recover-async": [60, 100, { requeue: "bit" }],
  "basic.recover": [60, 110, { requeue: "bit" }],
  "basic.recover-ok": [60, 111, {}],
  "basic.nack": [60, 120, { tag: "u64", multiple: "bit", requeue: "bit" }],
  "confirm.select": [85, 10, { noWait: "bit" }],
  "confirm.select-ok": [85, 11, {}],
  "tx.select": [90, 10, {}],
  "tx.select-ok": [90, 11, {}],
  "tx.commit": [90, 20, {}],
  "tx.commit-ok": [90, 21, {}],
  "tx.rollback": [90, 30, {}],
  "tx.rollback-ok": [90, 31, {}],
} as const satisfies Record<string, readonly [number, number, Record<string, keyof Kinds>]>;

export type MethodName = keyof typeof METHODS;

type Layout<Name extends MethodName> = (typeof METHODS)[Name][2];

/** Of these names, or of any. */
export type Method<Name extends MethodName = MethodName> = Name extends unknown
  ? { name: Name } & {
      [Field in Exclude<keyof Layout<Name>, `reserved${string}`>]: Kinds[Layout<Name>[Field] & keyof Kinds];
    }
  : never;

interface Entry {
  name: MethodName;
  classId: number;
  methodId: number;
  fields: [name: string, kind: keyof Kinds][];
}

const ENTRIES = Object.entries(METHODS).map(([name, [classId, methodId, layout]]): Entry => ({
  name: name as MethodName,
  classId,
  methodId,
  fields: Object.entries(layout),
}));
const BY_NAME = new Map(ENTRIES.map((entry) => [entry.name, entry]));
const BY_ID = new Map(ENTRIES.map((entry) => [entry.classId * 0x10000 + entry.methodId, entry]));

/** Both are 0 for no method. */
export function idsOf(name: MethodName | undefined): { classId: number; methodId: number } {
  const { classId = 0, methodId = 0 } = (name && BY_NAME.get(name)) ?? {};
  return { classId, methodId };
}

/** Undefined for one that is unknown. Throws `Malformed`. */
export function readMethod(payload: Buffer): Method | undefined {
  const reader = new WireReader(payload);
  const entry = BY_ID.get(reader.u32());
  if (!entry) return undefined;
  // One comes for every message, and an object of a fixed shape takes a fraction of the time.
  if (entry.name === "basic.ack") return { name: entry.name, tag: reader.u64(), multiple: (reader.u8() & 1) !== 0 };
  const method: Record<string, unknown> = { name: entry.name };
  let bits = 0;
  let bitCount = 0;
  for (const [field, kind] of entry.fields) {
    if (kind === "bit") {
      if (bitCount === 0) bits = reader.u8();
      method[field] = (bits & (1 << bitCount++)) !== 0;
      continue;
    }
    bitCount = 0;
    if (kind === "short") method[field] = reader.shortString();
    else if (kind === "long") method[field] = reader.longString();
    else method[field] = kind === "table" ? readTable(reader, MAX_FIELDS) : reader[kind]();
  }
  return method as Method;
}

export function writeMethod(writer: WireWriter, method: Method): void {
  const { classId, methodId, fields } = BY_NAME.get(method.name) as Entry;
  const { output } = writer;
  writer.u16(classId);
  writer.u16(methodId);
  let bitCount = 0;
  for (const [field, kind] of fields) {
    const value = (method as Record<string, unknown>)[field];
    if (kind === "bit") {
      if (bitCount === 0) writer.u8(0);
      output.region.bytes[output.length - 1] |= Number(value ?? false) << bitCount++;
      continue;
    }
    bitCount = 0;
    if (kind === "short") writer.shortString((value ?? "") as ByteString);
    else if (kind === "long") writer.longString((value ?? "") as ByteString);
    else if (kind === "table") writeTable(writer, value as FieldTable);
    else writer[kind]((value ?? 0) as number);
  }
}
