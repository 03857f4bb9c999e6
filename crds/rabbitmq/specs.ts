import { EXCHANGE } from "../exchange.ts";
import type { Kind } from "../kind.ts";
import { QUEUE } from "../queue.ts";
import { problemsOf, type Problem } from "../resource-check.ts";
import { titleOf, type Note, type RabbitExchange, type RabbitPolicy, type RabbitQueue } from "./definitions.ts";
import type { Policies } from "./policies.ts";

export type Spec = Record<string, unknown>;

interface Setting {
  argument: string;
  field: string;
  /** Its key in a policy. */
  policy?: string;
  /** Of an argument and a policy, the lower one holds. Otherwise the argument does. */
  lowerWins?: true;
  inMs?: true;
}

const QUEUE_SETTINGS: Setting[] = [
  { argument: "x-quorum-initial-group-size", field: "replicas" },
  { argument: "x-message-ttl", field: "messageTtl", policy: "message-ttl", lowerWins: true, inMs: true },
  { argument: "x-expires", field: "expires", policy: "expires", lowerWins: true, inMs: true },
  { argument: "x-max-length", field: "maxLength", policy: "max-length", lowerWins: true },
  { argument: "x-max-length-bytes", field: "maxLengthBytes", policy: "max-length-bytes", lowerWins: true },
  { argument: "x-overflow", field: "overflow", policy: "overflow" },
  { argument: "x-delivery-limit", field: "deliveryLimit", policy: "delivery-limit", lowerWins: true },
  { argument: "x-max-priority", field: "maxPriority" },
  { argument: "x-single-active-consumer", field: "singleActiveConsumer" },
  { argument: "x-dead-letter-exchange", field: "deadLetterExchange", policy: "dead-letter-exchange" },
  { argument: "x-dead-letter-routing-key", field: "deadLetterRoutingKey", policy: "dead-letter-routing-key" },
  { argument: "x-dead-letter-strategy", field: "deadLetterStrategy", policy: "dead-letter-strategy" },
];

const EXCHANGE_SETTINGS: Setting[] = [
  { argument: "alternate-exchange", field: "alternateExchange", policy: "alternate-exchange" },
];

const UNITS_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/** Undefined if it is left out. */
export function queueSpecOf(queue: RabbitQueue, policies: Policies, note: Note): Spec | undefined {
  const { "x-queue-type": type = queue.type ?? "classic", ...given } = queue.arguments;
  const spec = { ...commonSpecOf(queue), type };
  if (!isAccepted(QUEUE, spec, note)) return undefined;
  const policy = policies.find(queue.vhost, queue.name, ["queues", `${String(type)}_queues`]);
  const whole = withSettings(QUEUE, spec, QUEUE_SETTINGS, { given, policy }, note);
  if (whole.autoDelete || whole.expires) note("is temporary, but the operator creates it again whenever it goes");
  return whole;
}

/** Undefined if it is left out. */
export function exchangeSpecOf(exchange: RabbitExchange, policies: Policies, note: Note): Spec | undefined {
  const delayed = exchange.type === "x-delayed-message" || undefined;
  const { "x-delayed-type": delayedType = exchange.type, ...others } = exchange.arguments;
  const type = delayed ? delayedType : exchange.type;
  const spec = { ...commonSpecOf(exchange), type, internal: exchange.internal || undefined, delayed };
  if (!isAccepted(EXCHANGE, spec, note)) return undefined;
  const policy = policies.find(exchange.vhost, exchange.name, ["exchanges"]);
  return withSettings(
    EXCHANGE,
    spec,
    EXCHANGE_SETTINGS,
    { given: delayed ? others : exchange.arguments, policy },
    note,
  );
}

function commonSpecOf({ name, durable, auto_delete }: RabbitQueue | RabbitExchange): Spec {
  return { name, durable: durable && undefined, autoDelete: auto_delete || undefined };
}

function problemIn(kind: Kind, spec: Spec): Problem | undefined {
  return kind.spec.safeParse(spec, { reportInput: true }).error?.issues.flatMap(problemsOf)[0];
}

function isAccepted(kind: Kind, spec: Spec, note: Note): boolean {
  const problem = problemIn(kind, spec);
  if (problem) note(`left out, since its ${String(problem.path[0])} ${problem.message}`);
  return !problem;
}

function withSettings(
  kind: Kind,
  base: Spec,
  settings: readonly Setting[],
  { given, policy }: { given: Spec; policy: RabbitPolicy | undefined },
  note: Note,
): Spec {
  const spec = { ...base };
  const ofPolicy = `of ${titleOf("policy", policy?.name ?? "")}`;
  function take({ field, inMs }: Setting, value: unknown, origin: string): boolean {
    const written = inMs && typeof value === "number" ? durationOf(value) : value;
    const problem = problemIn(kind, { ...spec, [field]: written });
    if (problem) note(`left out ${origin}, since ${field} ${problem.message}`);
    else spec[field] = written;
    return !problem;
  }

  for (const setting of settings) {
    const [own, imposed] = [given[setting.argument], setting.policy && policy?.definition[setting.policy]];
    const hasOwn = own !== undefined && take(setting, own, `the argument ${setting.argument}`);
    if (imposed === undefined || (hasOwn && !(setting.lowerWins && limitOf(imposed) < limitOf(own)))) continue;
    if (!take(setting, imposed, `${setting.policy} ${ofPolicy}`)) continue;
    note(
      `has ${setting.policy} ${ofPolicy}, so a client that declares it must now pass ${setting.argument} = ${JSON.stringify(imposed)}`,
    );
  }
  for (const name of Object.keys(given)) {
    if (!settings.some(({ argument }) => argument === name)) note(`left out the argument ${name}, which has no field`);
  }
  for (const name of Object.keys(policy?.definition ?? {})) {
    if (!settings.some((setting) => setting.policy === name)) note(`left out ${name} ${ofPolicy}, which has no field`);
  }
  return spec;
}

/** A negative one is none. */
function limitOf(value: unknown): number {
  return typeof value === "number" && value >= 0 ? value : Infinity;
}

function durationOf(ms: number): string {
  const [unit, size] = Object.entries(UNITS_MS).find(([, each]) => ms > 0 && ms % each === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}
