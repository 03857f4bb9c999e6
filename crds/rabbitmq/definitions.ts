import { z } from "zod";
import { isMapping, ManifestError, readText } from "../documents.ts";
import { describeProblem, problemsOf } from "../resource-check.ts";

export const DEFAULT_VHOST = "/";
const MAX_PROBLEMS_NAMED = 10;

/** Erlang writes an empty table as an empty list. */
const table = z.preprocess(
  (value) => (value === null || (Array.isArray(value) && value.length === 0) ? {} : value),
  z.record(z.string(), z.unknown()),
);

/** The export of one virtual host does not name it. */
const inVhost = { vhost: z.string().default(DEFAULT_VHOST) };

const declared = {
  ...inVhost,
  name: z.string(),
  durable: z.boolean().default(true),
  auto_delete: z.boolean().default(false),
  arguments: table.default({}),
};

const queue = z.looseObject({ ...declared, type: z.string().optional() });
const exchange = z.looseObject({ ...declared, type: z.string(), internal: z.boolean().default(false) });

const binding = z.looseObject({
  ...inVhost,
  source: z.string(),
  destination: z.string(),
  destination_type: z.enum(["queue", "exchange"]),
  routing_key: z.string().default(""),
  arguments: table.default({}),
});

const policy = z.looseObject({
  ...inVhost,
  name: z.string(),
  pattern: z.string(),
  "apply-to": z.string().default("all"),
  priority: z.number().default(0),
  definition: table,
});

/** What is carried over. */
const SECTIONS = {
  vhosts: z.looseObject({ name: z.string() }),
  queues: queue,
  exchanges: exchange,
  bindings: binding,
  policies: policy,
};

const definitions = z.looseObject({
  vhosts: z.array(SECTIONS.vhosts).default([]),
  queues: z.array(queue).default([]),
  exchanges: z.array(exchange).default([]),
  bindings: z.array(binding).default([]),
  policies: z.array(policy).default([]),
});

export type Definitions = z.infer<typeof definitions>;
export type RabbitQueue = z.infer<typeof queue>;
export type RabbitExchange = z.infer<typeof exchange>;
export type RabbitBinding = z.infer<typeof binding>;
export type RabbitPolicy = z.infer<typeof policy>;

/** These are about the export itself. */
const ABOUT_THE_FILE =
  /^(rabbit(mq)?_(version|definition_format)|product_(name|version)|original_vhost_name|explanation)$/;

/** Says of one thing what became of it. */
export type Note = (what: string) => void;

export function titleOf(kind: string, name: string, vhost: string = DEFAULT_VHOST): string {
  return `${kind} ${JSON.stringify(name)}${vhost === DEFAULT_VHOST ? "" : ` in vhost ${JSON.stringify(vhost)}`}`;
}

export async function readDefinitions(file: string): Promise<Definitions> {
  const value = parse(file, await readText(file));
  const sections = [...Object.keys(SECTIONS), "users", "permissions", "parameters"];
  if (!isMapping(value) || !sections.some((section) => section in value))
    throw new ManifestError(`${file}: not a RabbitMQ definitions file, since it has none of ${sections.join(", ")}`);
  const result = definitions.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(problemsOf).map((problem) => `${file}: ${describeProblem(problem)}`);
  const more = problems.splice(MAX_PROBLEMS_NAMED).length;
  throw new ManifestError([...problems, ...(more > 0 ? [`${file}: and ${more} more`] : [])].join("\n"));
}

function parse(file: string, text: string): unknown {
  if (text.trim() === "") throw new ManifestError(`${file}: the file is empty`);
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's excerpt could hold a password's hash.
    const cause = (error as Error).message.replace(/, (\.\.\.)?"[^]*$/, "");
    throw new ManifestError(`${file}: not valid JSON: ${cause}`);
  }
}

const HINTS: Record<string, string> = {
  users: "; give an Account users",
  permissions: "; allow the user subjects under $AMQP.CONFIGURE, $AMQP.WRITE and $AMQP.READ",
};

/** A line for each entry of the other sections, and for each unknown field. They quote no value, as some are secrets. */
export function noticesOnTheRest(all: Definitions): string[] {
  return Object.entries(all).flatMap(([section, value]) => {
    if (ABOUT_THE_FILE.test(section) || isEmpty(value)) return [];
    if (!Array.isArray(value)) return [`${section}: left out`];
    const known = Object.hasOwn(SECTIONS, section) ? SECTIONS[section as keyof typeof SECTIONS].shape : undefined;
    return value.flatMap((entry: unknown, index) => {
      const title = `${section}[${index}]${labelOf(entry)}`;
      if (!known) return [`${title}: left out${Object.hasOwn(HINTS, section) ? HINTS[section] : ""}`];
      const others = Object.entries(entry as object).filter(([key, own]) => !(key in known) && !isEmpty(own));
      return others.map(([key]) => `${title}: left out ${key}`);
    });
  });
}

function labelOf(entry: unknown): string {
  if (!isMapping(entry)) return "";
  const keys = ["component", "name", "user", "exchange", "vhost"].filter((key) => typeof entry[key] === "string");
  return keys.length === 0 ? "" : ` (${keys.map((key) => `${key} ${JSON.stringify(entry[key])}`).join(", ")})`;
}

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isMapping(value) ? Object.values(value).every(isEmpty) : value === null || value === "";
}
