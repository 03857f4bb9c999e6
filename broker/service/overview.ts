import { holdersOf, type StreamRecord } from "../catalog/catalog.ts";
import { BrokerError } from "../model/errors.ts";
import { formatCommand, formatCount } from "../model/format.ts";
import { backlogOf, MAX_OVERVIEW_CONSUMERS, MAX_OVERVIEW_STREAMS } from "../model/overview.ts";
import type { ConsumerOverview, Diagnosis, Finding, Glance, GlanceRequest } from "../model/overview.ts";
import type { LeaderGlance, Overview, StreamOverview } from "../model/overview.ts";
import { publicName } from "../model/partitions.ts";
import type { Cluster } from "./cluster.ts";

export interface OverviewQuery {
  /** A part of a name, in any letter case. */
  search: string;
  /** Only this stream, or its partitions. */
  stream?: string;
  /** Undefined for a user who may see all. It is asked about streams, and about their consumers. */
  maySee?: (stream: string, consumer?: string) => boolean;
}

type Glances = Map<string, Glance>;

const nameOf = ({ definition }: StreamRecord): string => definition.config.name;

/** Puts one account's overview together from what each broker says of its own replicas. */
export class Overviews {
  readonly #cluster: Cluster;
  readonly #account: string;

  constructor(cluster: Cluster, account: string) {
    this.#cluster = cluster;
    this.#account = account;
  }

  async overview({ search: typed, stream, maySee }: OverviewQuery): Promise<Overview> {
    const { parts, seat, local } = this.#cluster;
    const search = typed.toLowerCase();
    const all = stream === undefined ? seat.catalog.streamsOf(this.#account) : this.#named(stream);
    const visible = all.filter((record) => maySee?.(nameOf(record)) ?? true);
    const matching = visible.filter((record) => nameOf(record).toLowerCase().includes(search));
    const shown = this.#worstFirst(matching).slice(0, MAX_OVERVIEW_STREAMS);
    const streams = stream === undefined && !maySee ? undefined : visible.map(({ id }) => id);
    const glances = await this.#ask(shown, { streams, search });
    const found = this.#consumers(glances);
    const consumers = found.filter((consumer) => maySee?.(consumer.stream, consumer.name) ?? true);
    const led = [...glances.values()].reduce((total, { consumerCount }) => total + consumerCount, 0);
    const catalogLeader = parts.links.leaderOf(seat.clusterId)?.broker;
    return {
      broker: parts.identity.name,
      catalogLeader: catalogLeader === undefined ? "" : local.nameOf(catalogLeader),
      brokers: this.#brokers(visible),
      streams: shown.map((record) => this.#describe(record, glances)),
      streamCount: matching.length,
      consumers: consumers.slice(0, MAX_OVERVIEW_CONSUMERS),
      consumerCount: Math.max(led, found.length) - (found.length - consumers.length),
      letterHolders: await this.#letterHolders(glances, maySee),
    };
  }

  /** One for each partition. */
  async explain(stream: string, name: string): Promise<ConsumerOverview[]> {
    // It may have been created through another broker a moment ago.
    if (this.#named(stream).length === 0) await this.#cluster.seat.request({ kind: "barrier" });
    const records = this.#named(stream);
    if (records.length === 0) throw new BrokerError("streamNotFound");
    const glances = await this.#ask(records, { streams: records.map(({ id }) => id), name, search: "" });
    const consumers = this.#consumers(glances);
    const explained = records.flatMap((record) => {
      const known = consumers.find((consumer) => consumer.stream === nameOf(record));
      if (known || this.#leaderAmong(record, glances) !== undefined) return known ?? [];
      return { stream: nameOf(record), name, counts: undefined, ...this.#leaderless(record) };
    });
    if (explained.length === 0) throw new BrokerError("consumerNotFound");
    return explained;
  }

  #named(stream: string): StreamRecord[] {
    const { catalog } = this.#cluster.seat;
    const record = catalog.find(this.#account, stream);
    return record ? [record] : catalog.partitionsOf(this.#account, stream);
  }

  async #ask(streams: StreamRecord[], consumers: GlanceRequest["consumers"]): Promise<Glances> {
    const { parts, seat } = this.#cluster;
    const request = { account: this.#account, streams: streams.map(({ id }) => id), consumers };
    const glances: Glances = new Map();
    const ask = async (broker: string): Promise<void> => {
      const outcome = await parts.calls.call(broker, "glance", request);
      if (outcome.kind === "answered") glances.set(broker, outcome.reply);
    };
    await Promise.all([...seat.catalog.brokers.keys()].map(ask));
    return glances;
  }

  #worstFirst(records: StreamRecord[]): StreamRecord[] {
    const { links } = this.#cluster.parts;
    const ranked = records.map((record) => {
      const rank = !links.leaderOf(record.id) ? 0 : this.#away(record).length > 0 ? 1 : 2;
      return { record, rank, name: nameOf(record) };
    });
    ranked.sort((left, right) => left.rank - right.rank || (left.name < right.name ? -1 : 1));
    return ranked.map(({ record }) => record);
  }

  #brokers(records: StreamRecord[]): Overview["brokers"] {
    const { parts, seat } = this.#cluster;
    const brokers = [...seat.catalog.brokers.values()].map(({ id, name }) => ({
      name,
      online: parts.links.reachable(id),
      replicas: records.filter(({ brokers: placed }) => placed.includes(id)).length,
      leaders: records.filter((record) => parts.links.leaderOf(record.id)?.broker === id).length,
    }));
    return brokers.sort((left, right) => left.name.localeCompare(right.name, "en", { numeric: true }));
  }

  #describe(record: StreamRecord, glances: Glances): StreamOverview {
    const reports = reportsOf(record, glances);
    const leader = this.#leaderAmong(record, glances);
    const furthest = [...reports.values()].sort((left, right) => right.counts.lastSequence - left.counts.lastSequence);
    const { counts, led } = (leader === undefined ? furthest.at(0) : reports.get(leader)) ?? {};
    const stateOf = (broker: string): StreamOverview["replicas"][number]["state"] => {
      if (!glances.has(broker)) return "offline";
      if (leader === undefined) return "waiting";
      return broker === leader ? "leader" : led?.lagging.includes(broker) ? "behind" : "current";
    };
    const replicas = holdersOf(record).map((id) => ({ broker: this.#cluster.local.nameOf(id), state: stateOf(id) }));
    return {
      name: nameOf(record),
      subjects: record.definition.config.subjects,
      counts,
      replicas: replicas.sort((left, right) => left.broker.localeCompare(right.broker, "en", { numeric: true })),
      problems: led ? problemsOf(led) : [{ kind: "no_leader", text: this.#leaderless(record).findings[0].text }],
    };
  }

  /** Where several replicas speak of a consumer, the leader counts. */
  #consumers(glances: Glances): ConsumerOverview[] {
    const consumers = new Map<string, ConsumerOverview>();
    for (const { id, name, counts, diagnosis } of [...glances.values()].flatMap((glance) => glance.consumers)) {
      const record = this.#cluster.seat.catalog.streams.get(id);
      const key = `${id} ${name}`;
      if (!record || (consumers.has(key) && !diagnosis)) continue;
      consumers.set(key, { stream: nameOf(record), name, counts, ...(diagnosis ?? this.#leaderless(record)) });
    }
    const label = ({ stream, name }: ConsumerOverview): string => `${stream} ${name}`;
    return [...consumers.values()].sort(
      (left, right) => backlogOf(right.counts) - backlogOf(left.counts) || (label(left) < label(right) ? -1 : 1),
    );
  }

  async #letterHolders(glances: Glances, maySee: OverviewQuery["maySee"]): Promise<Overview["letterHolders"]> {
    const { catalog } = this.#cluster.seat;
    const subjects = new Set([...glances.values()].flatMap(({ deadLetterSubjects }) => deadLetterSubjects));
    const names = new Set([...subjects].flatMap((subject) => [...catalog.claimantsOf(this.#account, subject)]));
    const holders = [...names]
      .sort()
      .flatMap((name) => this.#named(name))
      .filter((record) => maySee?.(nameOf(record)) ?? true)
      .slice(0, MAX_OVERVIEW_STREAMS);
    if (holders.length === 0) return [];
    const counted = await this.#ask(holders, { streams: [], search: "" });
    return holders.map((record) => ({
      name: nameOf(record),
      messages: this.#describe(record, counted).counts?.messages,
    }));
  }

  #leaderAmong(record: StreamRecord, glances: Glances): string | undefined {
    return [...reportsOf(record, glances)].find(([, { led }]) => led)?.[0];
  }

  #away({ brokers }: StreamRecord): string[] {
    const { parts, local } = this.#cluster;
    return brokers.filter((broker) => !parts.links.reachable(broker)).map((broker) => local.nameOf(broker));
  }

  #leaderless(record: StreamRecord): Diagnosis {
    const { length: replicas } = record.brokers;
    const away = this.#away(record).sort();
    const needed = Math.floor(replicas / 2) + 1;
    const command = formatCommand("stream", "info", publicName(record.definition.config));
    if (replicas - away.length >= needed) {
      const text = "The stream has no leader, although enough of its brokers are there to elect one.";
      const advice = "An election takes seconds. If this lasts, the brokers' logs say why. To check again:";
      return { state: "waiting", findings: [{ kind: "no_quorum", text, advice, command }] };
    }
    const asker = this.#cluster.parts.identity.name;
    const finding: Finding = {
      kind: "no_quorum",
      text:
        replicas === 1
          ? `The stream's only replica is on ${away[0]}, which ${asker} cannot reach.`
          : `The stream has no quorum: it needs ${needed} of its ${replicas} brokers, and ${asker} cannot reach ${away.join(", ")}.`,
      advice: "Start what is down, or mend the network. To see the cluster:",
      command: formatCommand("cluster", "status"),
    };
    return { state: "stuck", findings: [finding] };
  }
}

function problemsOf({ unreadable, stuckLetters, originErrors }: LeaderGlance): StreamOverview["problems"] {
  const problems: StreamOverview["problems"] = [];
  if (unreadable)
    problems.push({ kind: "unreadable", text: "Some messages are damaged, and no replica has supplied them yet." });
  if (stuckLetters) {
    const { count, problem } = stuckLetters;
    problems.push({
      kind: "dead_letters",
      text: `Dead letters cannot leave (${formatCount(count)} waiting): ${problem}.`,
    });
  }
  for (const error of originErrors) problems.push({ kind: "origin", text: `It cannot copy from ${error}.` });
  return problems;
}

/** By broker. */
function reportsOf({ id }: StreamRecord, glances: Glances): Map<string, Glance["replicas"][number]> {
  const reports = new Map<string, Glance["replicas"][number]>();
  for (const [broker, { replicas }] of glances) {
    const report = replicas.find((replica) => replica.id === id);
    if (report) reports.set(broker, report);
  }
  return reports;
}
