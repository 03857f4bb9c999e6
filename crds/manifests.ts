import { APPLY_ORDER, nameOf, type Desired, type DesiredSet } from "../broker/apply/desired.ts";
import type { ConsumerConfig } from "../broker/model/consumer-config.ts";
import { checkAmongSiblings, settleConsumer } from "../broker/model/consumer-rules.ts";
import { BrokerError } from "../broker/model/errors.ts";
import type { StreamConfig } from "../broker/model/stream-config.ts";
import { settleStream } from "../broker/model/stream-rules.ts";
import { ACCOUNT } from "./account.ts";
import { bindingSetOf } from "./amqp-fields.ts";
import { BROKER_CLUSTER } from "./broker-cluster.ts";
import { CONSUMER, consumerCaveat, consumerDraft } from "./consumer.ts";
import { isMapping, itemsOf, ManifestError, readDocuments, titleOfPath, type SourceDocument } from "./documents.ts";
import { EXCHANGE, exchangeOf } from "./exchange.ts";
import { API_GROUP, API_VERSION, type Kind } from "./kind.ts";
import { KINDS, STORED_KINDS } from "./kinds.ts";
import { NACK_GROUP } from "./nack.ts";
import type { RemoteSpec } from "./origins.ts";
import { QUEUE, queueDraft } from "./queue.ts";
import { REMOTE_LABEL, secretNamesOf, secretSchema, UnfitSecret, withLogins } from "./remote-secret.ts";
import { checkResource, describeProblem, type Problem } from "./resource-check.ts";

export { ManifestError };

type Reading = { desired?: Desired[]; notice?: string; problems?: Problem[] };

/** What the manifests in the given files and directories ask of a broker. Throws a `ManifestError` if any is wrong. */
export async function readManifests(paths: readonly string[]): Promise<DesiredSet> {
  const read = desiredBy(await readDocuments(paths));
  if (paths.length > 0 && read.desired.length === 0)
    read.notices.push(`There is nothing to apply in ${paths.map(titleOfPath).join(", ")}.`);
  return read;
}

export function desiredBy(sources: readonly SourceDocument[]): DesiredSet {
  const specOrigins = new Map<Desired, string>();
  const notices: string[] = [];
  const problems: string[] = [];
  const documents = sources.flatMap(itemsOf);
  const secrets = documents.flatMap(({ value }) => (isRemoteSecret(value) ? [value] : []));
  for (const document of documents) {
    const reading = readResource(document, secrets);
    for (const item of reading.desired ?? []) specOrigins.set(item, document.locate(["spec"]));
    if (reading.notice) notices.push(`${document.locate([])}: ${reading.notice}.`);
    for (const one of reading.problems ?? []) problems.push(`${document.locate(one.path)}: ${describeProblem(one)}`);
  }
  const found = [...specOrigins.keys()];
  const desired = APPLY_ORDER.flatMap((kind) => found.filter((item) => item.kind === kind));
  problems.push(...repetitions(desired), ...brokenRules(desired, specOrigins));
  if (problems.length > 0) throw new ManifestError(problems.join("\n"));
  return { desired, notices };
}

function readResource(document: SourceDocument, secrets: readonly object[]): Reading {
  const { value: resource } = document;
  const wrong = (field: string, message: string): Reading => ({ problems: [{ path: [field], message }] });
  if (!isMapping(resource))
    return { problems: [{ path: [], message: "expected a resource, with apiVersion and kind" }] };
  const { apiVersion, kind: kindName } = resource;
  if (typeof apiVersion !== "string") return wrong("apiVersion", "is required");
  if (typeof kindName !== "string") return wrong("kind", "is required");

  if (isRemoteSecret(resource)) {
    const checked = secretSchema.safeParse(resource);
    // Not through `problemsOf`, which quotes values.
    return { problems: checked.error?.issues };
  }
  const kind = KINDS.find((known) => known.kind === kindName);
  if (!kind && !apiVersion.toLowerCase().startsWith(API_GROUP)) {
    return { notice: `skipped a ${JSON.stringify(kindName)}, which is not a Millrace resource` };
  }
  if (apiVersion !== API_VERSION) {
    const hint = apiVersion.startsWith(`${NACK_GROUP}/`) ? "; millrace convert rewrites NACK's manifests" : "";
    return wrong("apiVersion", `must be ${API_VERSION} (found ${JSON.stringify(apiVersion)})${hint}`);
  }
  if (!kind) {
    const known = KINDS.map((one) => one.kind).join(", ");
    return wrong("kind", `must be one of ${known} (found ${JSON.stringify(kindName)})`);
  }
  return readOfKind(kind, resource, document.locate([]), secrets);
}

function readOfKind(kind: Kind, resource: object, origin: string, secrets: readonly object[]): Reading {
  if (kind === ACCOUNT) {
    const checked = checkResource(ACCOUNT, resource);
    return checked.ok ? onlyForOperator(["kind"], "an Account") : checked;
  }
  function readAs<Checked extends { account?: string }>(
    as: Kind<Checked>,
    read: (spec: Checked, name: string) => Reading,
  ): Reading {
    const checked = checkResource(as, resource);
    if (!checked.ok) return checked;
    return checked.spec.account ? onlyForOperator(["spec", "account"], "an account") : read(checked.spec, checked.name);
  }
  const stored = STORED_KINDS.find((one) => one === kind);
  if (stored) {
    return readAs(stored, (spec, name) => {
      const stream = { kind: "stream", origin, draft: stored.draft(spec, name), declaredAs: stored.kind } as const;
      return readLogins(stream, stored.remotes?.(spec) ?? [], secrets);
    });
  }
  if (kind === CONSUMER) {
    return readAs(CONSUMER, (spec, name) => ({
      desired: [{ kind: "consumer", origin, stream: spec.streamName, draft: consumerDraft(spec, name) }],
      notice: consumerCaveat(spec),
    }));
  }
  if (kind === QUEUE) {
    return readAs(QUEUE, (spec, name) => {
      const draft = queueDraft(spec, name);
      const bindings = bindingSetOf("queue", draft.queue.name, spec.bindings);
      return {
        desired: [
          { kind: "queue", origin, draft },
          { kind: "bindings", origin, draft: bindings },
        ],
      };
    });
  }
  if (kind === EXCHANGE) {
    return readAs(EXCHANGE, (spec, name) => {
      const draft = exchangeOf(spec, name);
      const bindings = bindingSetOf("exchange", draft.name, spec.bindings);
      return {
        desired: [
          { kind: "exchange", origin, draft },
          { kind: "bindings", origin, draft: bindings },
        ],
      };
    });
  }
  const checked = checkResource(BROKER_CLUSTER, resource);
  return checked.ok
    ? { notice: `skipped the BrokerCluster ${checked.name}, which only the operator acts on` }
    : checked;
}

function isRemoteSecret(value: unknown): value is object {
  if (!isMapping(value) || value.apiVersion !== "v1" || value.kind !== "Secret") return false;
  return isMapping(value.metadata) && isMapping(value.metadata.labels) && REMOTE_LABEL in value.metadata.labels;
}

/** A remote's Secret is among the same files, in place of the same namespace. */
function readLogins(stream: Desired & { kind: "stream" }, remotes: RemoteSpec[], secrets: readonly object[]): Reading {
  const { draft } = stream;
  const usable = secrets.flatMap((secret) => secretSchema.safeParse(secret).data ?? []);
  try {
    const named = secretNamesOf(remotes).map((name) => {
      const found = usable.filter(({ metadata }) => metadata.name === name);
      if (found.length === 1) return found[0];
      throw new UnfitSecret(`The files must hold one Secret ${name} with the label ${REMOTE_LABEL}: "true".`);
    });
    return { desired: [{ ...stream, draft: withLogins(draft, remotes, named) }] };
  } catch (error) {
    if (!(error instanceof UnfitSecret)) throw error;
    return { problems: [{ path: ["spec", draft.mirror ? "mirror" : "sources"], message: error.message }] };
  }
}

/** Refused, since going on would put a tenant's streams where the default account's clients can read them. */
function onlyForOperator(path: string[], what: string): Reading {
  const message = `${what} needs the operator; files go to one account: the default one for serve -f, and that of the login for apply`;
  return { problems: [{ path, message }] };
}

function repetitions(desired: readonly Desired[]): string[] {
  const firstOrigins = new Map<string, string>();
  return desired.flatMap((item) => {
    if (item.kind === "bindings") return [];
    const first = firstOrigins.get(nameOf(item));
    if (first === undefined) firstOrigins.set(nameOf(item), item.origin);
    return first === undefined
      ? []
      : [`${item.origin}: metadata.name: the ${nameOf(item)} is also defined at ${first}`];
  });
}

/** What the broker would refuse, found before anything is applied. */
function brokenRules(desired: readonly Desired[], specOrigins: ReadonlyMap<Desired, string>): string[] {
  const streams = new Map<string, { config: StreamConfig; consumers: ConsumerConfig[] }>();
  return desired.flatMap((item) => {
    try {
      if (item.kind === "stream" || item.kind === "queue")
        streams.set(item.draft.name, { config: settleStream(item.draft, false), consumers: [] });
      if (item.kind !== "consumer" || !streams.has(item.stream)) return [];
      const { config, consumers } = streams.get(item.stream)!;
      const consumer = settleConsumer(item.draft, config, false);
      checkAmongSiblings(consumer, config, consumers);
      consumers.push(consumer);
      return [];
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      return [`${specOrigins.get(item)}: spec: ${error.message}`];
    }
  });
}
