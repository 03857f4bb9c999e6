import { Slice } from "../model/bytes.ts";
import { BrokerError, isFailure } from "../model/errors.ts";
import type { ConsumerInfo } from "../model/info.ts";
import {
  compilePartitioner,
  keepsSubjectsWhole,
  needsPartition,
  partitioningOf,
  partitionName,
  partitionNames,
  publicName,
} from "../model/partitions.ts";
import type { CallName, CallReply, CallRequest, DirectQuery, Page } from "../model/requests.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { hasWildcard } from "../model/subjects.ts";
import { sum, totalOfConsumers, totalOfStreams } from "./partition-totals.ts";
import type { AccountStreams } from "./streams.ts";

type Handlers = { [Name in CallName]?: (request: CallRequest<Name>) => Promise<CallReply<Name>> };

const EVERY_ITEM = { offset: 0, limit: Number.MAX_SAFE_INTEGER };

const NEEDING_A_PARTITION: Partial<Record<CallName, string>> = {
  listSubjects: "listing subjects",
  deleteMessage: "deleting a message",
  beginSnapshot: "a snapshot",
  stepDown: "a leader's step-down",
};

/** The partition that alone can answer a query, if there is one. `config` is that of any partition. */
export function partitionFor(config: StreamConfig, query: DirectQuery): string | undefined {
  const partitioning = partitioningOf(config);
  if (!partitioning || query.kind !== "last" || hasWildcard(query.filter) || !keepsSubjectsWhole(config))
    return undefined;
  const message = { subject: Slice.ofText(query.filter), payload: new Slice(), headerLength: 0 };
  return partitionName(publicName(config), compilePartitioner(partitioning)(message));
}

/** Answers a call to a partitioned stream by asking its partitions. Its consumers are those that all of them have. */
export class PartitionedStream {
  readonly #streams: Pick<AccountStreams, "call">;
  readonly #config: StreamConfig;
  readonly #names: string[];

  /** `config` is that of any partition. */
  constructor(streams: Pick<AccountStreams, "call">, config: StreamConfig) {
    this.#streams = streams;
    this.#config = config;
    this.#names = partitionNames(config);
  }

  async call<Name extends CallName>(name: Name, request: CallRequest<Name>): Promise<CallReply<Name>> {
    const handler: Handlers[Name] = this.#handlers[name];
    if (!handler) throw needsPartition(this.#config, NEEDING_A_PARTITION[name] ?? "this request");
    return handler(request);
  }

  readonly #handlers: Handlers = {
    info: async (query) => {
      this.#refuseIf(query.listDeleted, "listing deleted sequences");
      return totalOfStreams(await this.#askAll("info", query));
    },
    purge: async (request) => {
      this.#refuseIf(request.belowSequence ?? request.keep, "a purge with seq or keep");
      return { purged: sum(await this.#askAll("purge", request), "purged") };
    },
    getMessage: (query) => {
      const partition = partitionFor(this.#config, query);
      this.#refuseIf(partition === undefined, "this read");
      return this.#streams.call(partition as string, "getMessage", query);
    },
    putConsumer: (request) => this.#putConsumer(request),
    consumerInfo: async (request) => this.#total(await this.#askAll("consumerInfo", request)),
    consumerNames: async (range) => {
      const pages = await this.#askAll("consumerNames", EVERY_ITEM);
      const shared = inEvery(pages, (name) => name);
      return pageOf(shared, range, ([name]) => name);
    },
    listConsumers: async (range) => {
      const pages = await this.#askAll("listConsumers", EVERY_ITEM);
      const shared = inEvery(pages, ({ config }) => config.name);
      return pageOf(shared, range, (infos) => this.#total(infos));
    },
    deleteConsumer: (request) => this.#deleteConsumer(request),
    pauseConsumer: async (request) => this.#total(await this.#askAll("pauseConsumer", request)),
    unpinConsumer: async (request) => (await this.#askAll("unpinConsumer", request))[0],
    resetConsumer: async (request) => {
      this.#refuseIf(request.sequence, "a reset to a sequence");
      const replies = await this.#askAll("resetConsumer", request);
      return { info: this.#total(replies.map(({ info }) => info)), sequence: sum(replies, "sequence") };
    },
  };

  async #putConsumer(request: CallRequest<"putConsumer">): Promise<ConsumerInfo> {
    const { durable, deliverPolicy } = request.draft;
    // Its parts would expire one by one, and an ordered consumer counts on a single run of sequences.
    this.#refuseIf(!durable, "a consumer that is not durable");
    this.#refuseIf(deliverPolicy === "byStartSequence", "a start sequence");
    // The first goes alone, so that it settles a race between two creations, and a refused config leaves nothing behind.
    const [head, ...rest] = this.#names;
    const first = await this.#streams.call(head, "putConsumer", request);
    const action = request.action === "replace" ? "replace" : "either";
    return this.#total([first, ...(await this.#askAll("putConsumer", { ...request, action }, rest))]);
  }

  /** Also removes what an interrupted creation or deletion has left. */
  async #deleteConsumer(request: CallRequest<"deleteConsumer">): Promise<null> {
    const answers = await Promise.allSettled(
      this.#names.map((name) => this.#streams.call(name, "deleteConsumer", request)),
    );
    const errors = answers.flatMap((answer) => (answer.status === "rejected" ? [answer.reason as Error] : []));
    const failure = errors.find((error) => !isFailure(error, "consumerNotFound"));
    if (failure) throw failure;
    if (errors.length === answers.length) throw new BrokerError("consumerNotFound");
    return null;
  }

  #askAll<Name extends CallName>(
    name: Name,
    request: CallRequest<Name>,
    partitions: readonly string[] = this.#names,
  ): Promise<CallReply<Name>[]> {
    return Promise.all(partitions.map((partition) => this.#streams.call(partition, name, request)));
  }

  #total(infos: readonly ConsumerInfo[]): ConsumerInfo {
    return totalOfConsumers(publicName(this.#config), infos);
  }

  #refuseIf(asked: unknown, what: string): void {
    if (asked) throw needsPartition(this.#config, what);
  }
}

/** For each name that every page has, its item from each page. */
function inEvery<Item>(pages: readonly Page<Item>[], nameOf: (item: Item) => string): Item[][] {
  const byName = new Map(pages[0].items.map((item) => [nameOf(item), [] as Item[]]));
  for (const item of pages.flatMap(({ items }) => items)) byName.get(nameOf(item))?.push(item);
  return [...byName.values()].filter((items) => items.length === pages.length);
}

function pageOf<Source, Item>(
  all: readonly Source[],
  { offset, limit }: typeof EVERY_ITEM,
  describe: (source: Source) => Item,
): Page<Item> {
  return { total: all.length, items: all.slice(offset, offset + limit).map(describe) };
}
