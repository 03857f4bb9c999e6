import { wantedStream } from "../../broker/apply/apply.ts";
import type { Transition } from "../../broker/apply/plan.ts";
import type { QueueSettings } from "../../broker/model/amqp/queue.ts";
import { BUILT_IN_EXCHANGES, type Binding, type Exchange } from "../../broker/model/amqp/topology.ts";
import type { Reported } from "../../broker/model/api/reported-config.ts";
import { textOfBytes } from "../../broker/model/bytes.ts";
import type { ConsumerConfig } from "../../broker/model/consumer-config.ts";
import { settleConsumer } from "../../broker/model/consumer-rules.ts";
import { partitionOf } from "../../broker/model/partitions.ts";
import type { StreamConfig } from "../../broker/model/stream-config.ts";
import { binding as bindingSchema } from "../amqp-fields.ts";
import { CONSUMER, consumerDraft } from "../consumer.ts";
import { writeDocuments } from "../documents.ts";
import { EXCHANGE, exchangeOf } from "../exchange.ts";
import { KEY_VALUE, KEY_VALUE_PREFIX } from "../key-value.ts";
import { API_VERSION, type Kind } from "../kind.ts";
import { OBJECT_STORE, OBJECT_STORE_PREFIX } from "../object-store.ts";
import { QUEUE, queueDraft } from "../queue.ts";
import { isLoginKey, REMOTE_LABEL, secretKeysOf } from "../remote-secret.ts";
import { distinctNames, resourceNameOf } from "../resource-names.ts";
import type { StoredKind } from "../stored.ts";
import { STREAM } from "../stream.ts";
import { bindingSpecOf, exchangeSpecOf, queueSpecOf } from "./amqp-specs.ts";
import { changesBy } from "./changes.ts";
import { fitSpec, without, type Fit } from "./fit.ts";
import { bucketSpecOf, consumerSpecOf, streamSpecOf, type Spec } from "./specs.ts";

/** What one account has. */
export interface Inventory {
  streams: (Reported<StreamConfig> & { consumers: Reported<ConsumerConfig>[] })[];
  queues: (StreamConfig & { queue: QueueSettings })[];
  exchanges: Exchange[];
  bindings: Binding[];
}

interface Resource {
  kind: Kind;
  /** Those on the brokers, from which the resource's name is made. */
  names: string[];
  spec: Spec;
}

const BUCKETS: readonly [StoredKind, prefix: string][] = [
  [KEY_VALUE, KEY_VALUE_PREFIX],
  [OBJECT_STORE, OBJECT_STORE_PREFIX],
];

/** Clients disagree on these, and neither changes what a bucket keeps. */
const BUCKET_HABITS = new Set(["denyDelete", "allowDirect"]);

/** No name on the brokers is this, so that a spec keeps its own until the resource has one. */
const UNNAMED = " ";

/** The manifests that would make the same again, and a sentence on all that they lack. */
export function exportManifests(inventory: Inventory, cluster?: string): { yaml: string; notices: string[] } {
  const run = new Export(inventory.bindings);
  for (const stream of inventory.streams) run.addStream(stream);
  for (const exchange of inventory.exchanges) run.addExchange(exchange);
  for (const queue of inventory.queues) run.addQueue(queue);
  run.noteLooseBindings();
  return { yaml: writeDocuments(manifestsOf(run.resources, cluster)), notices: run.notices };
}

function manifestsOf(resources: readonly Resource[], cluster: string | undefined): object[] {
  const names = new Map<Resource, string>();
  for (const kind of new Set(resources.map((resource) => resource.kind))) {
    const ofKind = resources.filter((resource) => resource.kind === kind);
    distinctNames(ofKind.map((resource) => resource.names)).forEach((name, at) => names.set(ofKind[at], name));
  }
  return resources.map((resource) => {
    const { kind, naming } = resource.kind;
    const name = names.get(resource);
    const spec = without(resource.spec, resource.spec[naming.field!] === name ? [naming.field!] : []);
    return { apiVersion: API_VERSION, kind, metadata: { name }, spec: { cluster, ...spec } };
  });
}

/** What promoting or sealing leaves in a config, and a new stream may not ask for. */
function refusedAtCreation({ mirror, sealed, discardNewPerSubject }: StreamConfig): string[] {
  return [...(mirror ? [] : ["mirrorDirect"]), ...(sealed && !discardNewPerSubject ? ["discard"] : [])];
}

function changedFields(transition: Transition): string[] {
  return changesBy(transition).map(({ field }) => field);
}

/** Gathers the resources and the notices. */
class Export {
  readonly resources: Resource[] = [];
  readonly notices: string[] = [];
  /** Those that no resource has listed yet, by destination. */
  readonly #bindings = new Map<string, Binding[]>();

  constructor(bindings: readonly Binding[]) {
    for (const binding of bindings) {
      const title = `${binding.to} ${textOfBytes(binding.destination)}`;
      if (!this.#bindings.get(title)?.push(binding)) this.#bindings.set(title, [binding]);
    }
  }

  addStream({ config, foreign, consumers }: Inventory["streams"][number]): void {
    const title = `stream ${config.name}`;
    const partition = partitionOf(config);
    if (partition) return this.#note(title, `skipped, since it is a partition; export ${partition.parent}`);
    const remotes = new Set<string>();
    const secretName = (remote: string): string => resourceNameOf(`${config.name}-${remote}`, undefined);
    const whole = streamSpecOf(config, (remote) => (remotes.add(remote), secretName(remote)));
    // A login is in a Secret.
    const metadata = Object.fromEntries(Object.entries(config.metadata).filter(([key]) => !isLoginKey(key)));
    const before = { ...config, metadata };
    const inexact = (after: StreamConfig): string[] => changedFields({ kind: "stream", before, after });
    const { kind, name, fit } = this.#fitStream(config.name, without(whole, refusedAtCreation(config)), inexact);
    if (!fit.spec) return this.#skip(consumers.length > 0 ? `${title} and its consumers` : title, fit.reason);
    this.#add(title, { kind, names: [name], spec: fit.spec }, inexact(fit.config), foreign);
    for (const remote of remotes) {
      const keys = secretKeysOf(config.metadata, remote).join(", ");
      const secret = `the Secret ${secretName(remote)} with the label ${REMOTE_LABEL}: "true" and the keys ${keys}`;
      this.#note(title, `the login for its remote is left out; add ${secret}`);
    }
    const ephemerals = consumers.filter((consumer) => !consumer.config.durable).length;
    if (ephemerals > 0) this.#note(title, `skipped ${ephemerals} ephemeral consumer${ephemerals > 1 ? "s" : ""}`);
    for (const consumer of consumers) if (consumer.config.durable) this.#addConsumer(fit.config, name, consumer);
  }

  addExchange(before: Exchange): void {
    if (BUILT_IN_EXCHANGES.has(before.name)) return;
    const name = textOfBytes(before.name);
    const title = `exchange ${name}`;
    const fit = fitSpec(EXCHANGE, exchangeSpecOf(before), (spec) => exchangeOf(spec, UNNAMED));
    if (!fit.spec) return this.#skip(title, fit.reason);
    const spec = { ...fit.spec, bindings: this.#takeBindings(title) };
    this.#add(
      title,
      { kind: EXCHANGE, names: [name], spec },
      changedFields({ kind: "exchange", before, after: fit.config }),
    );
  }

  addQueue(before: Inventory["queues"][number]): void {
    const { queue } = before;
    const name = textOfBytes(queue.name);
    const title = `queue ${name}`;
    if (queue.type === "feed" || queue.upstream !== undefined || queue.forwardTo !== undefined)
      return this.#skip(title, "a Queue can be no feed, and can neither read nor forward one");
    const fit = fitSpec(QUEUE, queueSpecOf(before, queue), (spec) => wantedStream(queueDraft(spec, UNNAMED)));
    if (!fit.spec) return this.#skip(title, fit.reason);
    const spec = { ...fit.spec, bindings: this.#takeBindings(title) };
    this.#add(title, { kind: QUEUE, names: [name], spec }, changedFields({ kind: "queue", before, after: fit.config }));
  }

  noteLooseBindings(): void {
    for (const title of this.#bindings.keys())
      this.#note(title, "skipped its bindings, since it has no resource to list them");
  }

  /** As a bucket if it is one in all that matters, and otherwise as a Stream. */
  #fitStream(
    stream: string,
    whole: Spec,
    inexact: (config: StreamConfig) => string[],
  ): { kind: Kind; name: string; fit: Fit<StreamConfig> } {
    const fitAs = (kind: StoredKind, spec: Spec): Fit<StreamConfig> =>
      fitSpec(kind, spec, (checked) => wantedStream(kind.draft(checked, UNNAMED)));
    const [kind, prefix] = BUCKETS.find(([, each]) => stream.startsWith(each)) ?? [];
    if (kind && prefix) {
      const name = stream.slice(prefix.length);
      const fit = fitAs(kind, bucketSpecOf(kind.kind, name, without(whole, ["name", "subjects"])));
      const unlike = fit.spec ? inexact(fit.config).filter((field) => !BUCKET_HABITS.has(field)) : [fit.reason];
      if (unlike.length === 0) return { kind, name, fit };
      this.#note(
        `stream ${stream}`,
        `written as a Stream, since as a ${kind.kind} it would differ (${unlike.join(", ")})`,
      );
    }
    return { kind: STREAM, name: stream, fit: fitAs(STREAM, whole) };
  }

  #addConsumer(stream: StreamConfig, streamName: string, { config: before, foreign }: Reported<ConsumerConfig>): void {
    const title = `consumer ${before.name} of stream ${stream.name}`;
    const fit = fitSpec(CONSUMER, consumerSpecOf(stream.name, before), (spec) =>
      settleConsumer(consumerDraft(spec, UNNAMED), stream, false),
    );
    if (!fit.spec) return this.#skip(title, fit.reason);
    const inexact = changedFields({ kind: "consumer", before, after: fit.config });
    this.#add(title, { kind: CONSUMER, names: [streamName, before.name], spec: fit.spec }, inexact, foreign);
  }

  #takeBindings(title: string): Spec[] | undefined {
    const specs = (this.#bindings.get(title) ?? []).map(bindingSpecOf).filter((spec) => {
      const fits = bindingSchema.safeParse(spec).success;
      if (!fits)
        this.#note(title, `skipped a binding from ${String(spec.source)}, whose arguments a manifest cannot hold`);
      return fits;
    });
    this.#bindings.delete(title);
    return specs.length > 0 ? specs : undefined;
  }

  #add(title: string, resource: Resource, inexact: readonly string[], foreign: object = {}): void {
    this.resources.push(resource);
    if (inexact.length > 0)
      this.#note(
        title,
        `a ${resource.kind.kind} cannot keep its ${inexact.join(", ")}, which applying it would change`,
      );
    const unknown = Object.keys(foreign);
    if (unknown.length > 0) this.#note(title, `left out ${unknown.join(", ")}, which Millrace does not have`);
  }

  #skip(title: string, reason: string): void {
    this.#note(title, `skipped, since no manifest can express it (${reason})`);
  }

  #note(title: string, what: string): void {
    this.notices.push(`${title}: ${what}.`);
  }
}
