import { nanosOf, type Nanos } from "../nanos.ts";
import { parseTimeMicros } from "../time-text.ts";
import { invalidJson, parseRequest } from "./request-json.ts";

/** Translates between a value of the API's JSON and one of the model. `path` names the field in errors. */
export interface Codec<Value> {
  read(json: unknown, path: string): Value;
  write(value: Value): unknown;
}

/** A name on the wire and its codec. Replies leave a field out when it is empty, unless it says `always`. */
export type Field<Value> = readonly [name: string, codec: Codec<Value>, presence?: "always"];
export type Fields<Model> = { [Key in keyof Model]: Field<Model[Key]> };

/** An empty request sets nothing. */
export function decode<Model>(codec: Codec<Partial<Model>>, text: string): Partial<Model> {
  return text.trim() === "" ? {} : codec.read(parseRequest(text) ?? {}, "");
}

function plain<Value>(expected: string, convert: (json: unknown) => Value | undefined): Codec<Value> {
  return {
    read(json, path) {
      const value = convert(json);
      if (value === undefined) throw invalidJson(`${path || "the request"} must be ${expected}`);
      return value;
    },
    write: (value) => value,
  };
}

function within(json: unknown, lowest: bigint, bound: bigint): json is bigint {
  return typeof json === "bigint" && json >= lowest && json < bound;
}

/** Clients say "no limit" with the largest 64-bit integer, which would not survive a trip through a double. */
function clamped(exact: bigint): number {
  return Math.max(Number.MIN_SAFE_INTEGER, Math.min(Number(exact), Number.MAX_SAFE_INTEGER));
}

const INT64 = 2n ** 63n;

export const anything: Codec<unknown> = plain("a value", (json) => json);
export const text: Codec<string> = plain("a string", (json) => (typeof json === "string" ? json : undefined));
export const flag: Codec<boolean> = plain("true or false", (json) => (typeof json === "boolean" ? json : undefined));
export const integer: Codec<number> = plain("a 64-bit integer", (json) =>
  within(json, -INT64, INT64) ? clamped(json) : undefined,
);
export const unsigned: Codec<number> = plain("a 64-bit integer that is not negative", (json) =>
  within(json, 0n, 2n * INT64) ? clamped(json) : undefined,
);
export const duration: Codec<Nanos> = plain("a 64-bit integer of nanoseconds", (json) =>
  within(json, -INT64, INT64) ? nanosOf(json) : undefined,
);
export const time: Codec<string> = plain("an RFC 3339 time", (json) =>
  typeof json === "string" && parseTimeMicros(json) !== undefined ? json : undefined,
);

const array = plain<unknown[]>("an array", (json) => (Array.isArray(json) ? json : undefined));
const object = plain<object>("an object", (json) =>
  typeof json === "object" && json !== null && !Array.isArray(json) ? json : undefined,
);

export const labels: Codec<Record<string, string>> = {
  read: (json, path) =>
    Object.fromEntries(
      Object.entries(object.read(json, path)).map(([key, value]) => [key, text.read(value ?? "", `${path}.${key}`)]),
    ),
  write: (value) => value,
};

export function list<Item>(item: Codec<Item>): Codec<Item[]> {
  return {
    read: (json, path) => array.read(json, path).map((each, position) => item.read(each, `${path}[${position}]`)),
    write: (items) => items.map((each) => item.write(each)),
  };
}

/** `names` leads from the wire to the model. Where two names lead to one value, replies use the first. */
export function choice<const Value extends string>(names: Record<string, Value>): Codec<Value> {
  const known = Object.keys(names);
  const expected = `one of ${known.map((name) => `"${name}"`).join(", ")}`;
  return {
    ...plain(expected, (json) => (typeof json === "string" && Object.hasOwn(names, json) ? names[json] : undefined)),
    write: (value) => known.find((name) => names[name] === value),
  };
}

/** As in Go, names ignore case and `null` leaves a field unset. */
export function record<Model>(
  fields: Fields<Model>,
  unknownFields: "refuse" | "skip" = "refuse",
): Codec<Partial<Model>> {
  const entries = Object.entries(fields) as [keyof Model, Field<Model[keyof Model]>][];
  const byName = new Map(entries.map(([key, [name, codec]]) => [name, { key, codec }]));
  return {
    read(json, path) {
      const model: Partial<Model> = {};
      for (const [name, value] of Object.entries(object.read(json, path))) {
        const field = byName.get(name.toLowerCase());
        if (!field && unknownFields === "refuse") throw invalidJson(`json: unknown field ${JSON.stringify(name)}`);
        if (field && value !== null) model[field.key] = field.codec.read(value, path ? `${path}.${name}` : name);
      }
      return model;
    },
    write(model) {
      const json: Record<string, unknown> = {};
      for (const [key, [name, codec, presence]] of entries) {
        const value = model[key];
        if (value === undefined) continue;
        const written = codec.write(value);
        if (presence === "always" || !isEmpty(written)) json[name] = written;
      }
      return json;
    },
  };
}

/** A record whose unset fields take the values of `unset`. */
export function filled<Model>(fields: Fields<Model>, unset: NoInfer<Model>): Codec<Model> {
  const partial = record(fields);
  return { read: (json, path) => ({ ...unset, ...partial.read(json, path) }), write: (model) => partial.write(model) };
}

function isEmpty(json: unknown): boolean {
  return !json || (Array.isArray(json) && json.length === 0);
}
