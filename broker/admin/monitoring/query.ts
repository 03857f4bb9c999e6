import { RequestError } from "../route.ts";

const DEFAULT_LIMIT = 1024;

/** Takes the spellings that nats-server takes. */
export function flagOf(query: URLSearchParams, name: string): boolean {
  const value = query.get(name) ?? "";
  if (/^(1|t|true)$/i.test(value)) return true;
  if (/^(0|f|false|)$/i.test(value)) return false;
  throw new RequestError(400, `${name} must be true or false`);
}

/** 0 when it is absent. */
export function countOf(query: URLSearchParams, name: string): number {
  const value = query.get(name) || "0";
  if (!/^\d{1,15}$/.test(value)) throw new RequestError(400, `${name} must be a whole number`);
  return Number(value);
}

export function choiceOf<Choice extends string>(
  query: URLSearchParams,
  name: string,
  choices: Record<Choice, unknown>,
  fallback: NoInfer<Choice>,
): Choice {
  const value = query.get(name)?.toLowerCase() || fallback;
  if (Object.hasOwn(choices, value)) return value as Choice;
  throw new RequestError(400, `${name} must be one of ${Object.keys(choices).join(", ")}`);
}

export interface Page<Item> {
  total: number;
  offset: number;
  limit: number;
  items: Item[];
}

export function pageOf<Item>(query: URLSearchParams, all: readonly Item[]): Page<Item> {
  const offset = countOf(query, "offset");
  const limit = countOf(query, "limit") || DEFAULT_LIMIT;
  return { total: all.length, offset, limit, items: all.slice(offset, offset + limit) };
}
