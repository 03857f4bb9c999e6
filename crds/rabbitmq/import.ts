import { BUILT_IN_EXCHANGES } from "../../broker/model/amqp/topology.ts";
import { ACCOUNT } from "../account.ts";
import { binding as bindingSchema, type BindingSpec } from "../amqp-fields.ts";
import { ManifestError, writeDocuments } from "../documents.ts";
import { EXCHANGE } from "../exchange.ts";
import { API_VERSION, withoutUnset, type Kind } from "../kind.ts";
import { QUEUE } from "../queue.ts";
import { checkClusterFlag, describeProblem, problemsOf } from "../resource-check.ts";
import { accountNameOf, resourceNameOf } from "../resource-names.ts";
import {
  DEFAULT_VHOST,
  noticesOnTheRest,
  readDefinitions,
  titleOf,
  type Definitions,
  type Note,
  type RabbitBinding,
} from "./definitions.ts";
import { Policies } from "./policies.ts";
import { exchangeSpecOf, queueSpecOf, type Spec } from "./specs.ts";

const NOT_IMPORTED = "which is not imported (an export may lack internal exchanges)";

export interface ImportOptions {
  cluster?: string;
  /** The only one to take, which becomes the default account. */
  vhost?: string;
}

interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: Spec & { bindings?: BindingSpec[] };
}

/** The manifests for a RabbitMQ definitions file, and a sentence on all that they lack. Throws a `ManifestError`. */
export async function importDefinitions(
  file: string,
  options: ImportOptions = {},
): Promise<{ yaml: string; notices: string[] }> {
  checkClusterFlag(options.cluster);
  const definitions = await readDefinitions(file);
  const vhosts = vhostsOf(definitions);
  if (options.vhost !== undefined && !vhosts.includes(options.vhost))
    throw new ManifestError(`${file}: there is no ${titleOf("vhost", options.vhost)}, only ${JSON.stringify(vhosts)}`);

  const run = new Import(definitions, options);
  for (const vhost of vhosts) run.addVhost(vhost);
  const notices = [...run.notices, ...noticesOnTheRest(definitions)];
  if (run.manifests.length === 0) notices.push(`${file} has no queue or exchange to import`);
  return { yaml: writeDocuments(run.manifests), notices: notices.map((notice) => `${notice}.`) };
}

function vhostsOf({ vhosts, exchanges, queues, bindings, policies }: Definitions): string[] {
  const used = [...exchanges, ...queues, ...bindings, ...policies].map(({ vhost }) => vhost);
  return [...new Set([...vhosts.map(({ name }) => name), ...used])].sort();
}

function isKnown(exchange: string, made: ReadonlyMap<string, Manifest>): boolean {
  return made.has(`exchange ${exchange}`) || BUILT_IN_EXCHANGES.has(exchange);
}

/** Gathers the manifests and the notices of one file. */
class Import {
  readonly manifests: Manifest[] = [];
  readonly notices: string[] = [];
  readonly #definitions: Definitions;
  readonly #options: ImportOptions;
  readonly #names = new Set<string>();

  constructor(definitions: Definitions, options: ImportOptions) {
    this.#definitions = definitions;
    this.#options = options;
  }

  addVhost(vhost: string): void {
    const { exchanges, queues, bindings, policies: allPolicies } = this.#definitions;
    const { vhost: chosen } = this.#options;
    if (chosen !== undefined && vhost !== chosen)
      return this.#noteOn(titleOf("vhost", vhost))("left out with all that is in it, for --vhost");
    const account = vhost === (chosen ?? DEFAULT_VHOST) ? undefined : this.#addAccount(vhost);
    const isHere = (entry: { vhost: string }): boolean => entry.vhost === vhost;
    const policies = new Policies(allPolicies.filter(isHere));
    const made = new Map<string, Manifest>();
    const add = (kind: Kind, name: string, specOf: (note: Note) => Spec | undefined): void => {
      const noun = kind.kind.toLowerCase();
      const note = this.#noteOn(titleOf(noun, name, vhost));
      if (made.has(`${noun} ${name}`)) return note("left out a second definition");
      const spec = specOf(note);
      if (spec) made.set(`${noun} ${name}`, this.#addAsset(kind, name, account, spec));
    };
    for (const one of exchanges.filter(isHere)) add(EXCHANGE, one.name, (note) => exchangeSpecOf(one, policies, note));
    for (const one of queues.filter(isHere)) add(QUEUE, one.name, (note) => queueSpecOf(one, policies, note));
    for (const one of bindings.filter(isHere)) this.#addBinding(one, made);
    for (const [key, { kind, spec }] of made) {
      const onward = (spec.alternateExchange ?? spec.deadLetterExchange) as string | undefined;
      if (onward === undefined || isKnown(onward, made)) continue;
      const note = this.#noteOn(titleOf(kind.toLowerCase(), key.slice(kind.length + 1), vhost));
      note(`passes messages to the ${titleOf("exchange", onward)}, ${NOT_IMPORTED}`);
    }
    for (const notice of policies.notices()) this.notices.push(notice);
  }

  #addAccount(vhost: string): string {
    const note = this.#noteOn(titleOf("vhost", vhost));
    const name = this.#freeName(ACCOUNT, accountNameOf(vhost));
    const { cluster } = this.#options;
    const [local, namespace] = cluster?.split("/").reverse() ?? [];
    if (namespace === undefined) this.#add(ACCOUNT, name, { cluster: local });
    else note(`needs an Account ${name} in the namespace ${namespace}, which must admit these resources`);
    if (name !== vhost) note(`becomes the Account ${name}, which clients must give as their virtual host`);
    return name;
  }

  #addAsset(kind: Kind, name: string, account: string | undefined, spec: Spec): Manifest {
    const resourceName = this.#freeName(kind, resourceNameOf(name, account));
    const { cluster } = this.#options;
    return this.#add(kind, resourceName, { cluster, account, ...spec, name: resourceName === name ? undefined : name });
  }

  #add({ kind }: Kind, name: string, spec: Spec): Manifest {
    const manifest = { apiVersion: API_VERSION, kind, metadata: { name }, spec: withoutUnset(spec) };
    this.manifests.push(manifest);
    return manifest;
  }

  /** A real name may look like one that was derived from another. */
  #freeName({ kind }: Kind, wanted: string): string {
    let name = wanted;
    while (this.#names.has(`${kind} ${name}`)) name = accountNameOf(`${name}+`);
    this.#names.add(`${kind} ${name}`);
    return name;
  }

  #addBinding(binding: RabbitBinding, made: ReadonlyMap<string, Manifest>): void {
    const { vhost, source, destination, destination_type: to, routing_key: key } = binding;
    // Every queue has this one, here too.
    if (source === "" && to === "queue" && key === destination) return;
    const note = this.#noteOn(
      `binding ${JSON.stringify(key)} from ${titleOf("exchange", source)} to ${titleOf(to, destination, vhost)}`,
    );
    const target = made.get(`${to} ${destination}`);
    if (!target) return note("left out, since its destination has no resource to list it");
    if (!isKnown(source, made)) return note(`left out with its source, ${NOT_IMPORTED}`);
    const given = Object.keys(binding.arguments).length > 0 ? binding.arguments : undefined;
    const spec = withoutUnset({ source, routingKey: key || undefined, arguments: given });
    const checked = bindingSchema.safeParse(spec, { reportInput: true });
    if (checked.success) (target.spec.bindings ??= []).push(checked.data);
    else note(`left out, because of its ${describeProblem(problemsOf(checked.error.issues[0])[0])}`);
  }

  #noteOn(title: string): Note {
    return (what) => void this.notices.push(`${title}: ${what}`);
  }
}
