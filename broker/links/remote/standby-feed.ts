import type { Feed, FeedBatch, FeedPosition } from "../../model/feed.ts";
import { writeJson } from "../../model/json.ts";
import { floorOf, listLastingConsumers, type ReportedConsumer } from "../../model/origin-reports.ts";
import type { RemoteAccess } from "../../model/remote-contract.ts";
import type { Lead } from "../lead.ts";
import type { ExternalFeed } from "./external-feed.ts";
import { OriginApi, type ExternalLink } from "./origin-api.ts";

const ROUND_MS = 1000;
const RETRY_MS = 3000;

/**
 * The feed of a mirror whose consumers follow those of its origin. They are asked for on a line of their own, since a
 * login that may not list them must still get the messages.
 */
export class StandbyFeed implements Feed {
  readonly #lead: Lead;
  readonly #link: ExternalLink;
  readonly #messages: ExternalFeed;
  readonly #copiesAll: boolean;
  readonly #report: (error: Error | undefined) => void;
  /** The configs that were last copied, as the origin spelled them. */
  #copied = new Map<string, string>();
  #api: OriginApi | undefined;
  #lastRound: Promise<unknown> = Promise.resolve();
  #started = false;
  #closed = false;

  constructor(
    lead: Lead,
    link: ExternalLink,
    messages: ExternalFeed,
    copiesAll: boolean,
    report: (error: Error | undefined) => void,
  ) {
    this.#lead = lead;
    this.#link = link;
    this.#messages = messages;
    this.#copiesAll = copiesAll;
    this.#report = report;
  }

  async read(position: FeedPosition): Promise<FeedBatch> {
    const batch = await this.#messages.read(position);
    if (!this.#started) this.#lead.run(() => this.#run());
    // An interest stream drops a message that comes before its consumer.
    const { retention } = this.#lead.leader.context.contents.config;
    if (retention === "interest" && batch.records.length > 0) await this.#round();
    return batch;
  }

  close(): void {
    this.#closed = true;
    this.#messages.close();
    this.#hangUp();
  }

  async #run(): Promise<void> {
    this.#started = true;
    let shown: string | undefined;
    while (!this.#closed) {
      const failure = await this.#round().then(
        () => undefined,
        (error: Error) => error,
      );
      if (this.#closed) return;
      if (failure && failure.message !== shown) this.#lead.logger.warn(failure.message);
      shown = failure?.message;
      this.#report(failure);
      await this.#lead.pause(failure ? RETRY_MS : ROUND_MS);
    }
  }

  /** Begins after the call, and after every earlier round has ended. */
  #round(): Promise<void> {
    const round = this.#lastRound
      .then(() => this.#carry())
      .catch((error: Error) => {
        throw new Error(`consumers are not carried over: ${error.message}`);
      });
    this.#lastRound = round.catch(() => {});
    return round;
  }

  async #carry(): Promise<void> {
    const { consumers } = this.#lead.leader.context;
    const wanted = this.#copiesAll || [...consumers.byName.values()].some(({ standsBy }) => standsBy);
    if (!wanted || this.#closed) return this.#hangUp();
    const listed = await this.#list().catch((error: unknown) => {
      this.#hangUp();
      throw error;
    });
    const floors = listed.map((consumer): [string, number] => [consumer.name, floorOf(consumer)]);
    // First, since a work queue takes no consumer whose filter overlaps that of one which the origin has deleted.
    await this.#lead.call("followConsumers", { floors });
    if (this.#copiesAll) await this.#copyAll(listed);
  }

  async #list(): Promise<ReportedConsumer[]> {
    const { around, leader } = this.#lead;
    const api = (this.#api ??= await OriginApi.open(around.parts, this.#link));
    if (this.#closed) api.close();
    const { lastSequence } = leader.context.contents;
    const listed = await listLastingConsumers((offset) => api.request(`CONSUMER.LIST.${api.stream}`, { offset }));
    // An origin that was wiped must not take the standby's positions with it.
    const { created, state } = await api.describe();
    if (created !== this.#messages.originCreated || state.last_seq < lastSequence)
      throw new Error("the origin is not the stream that was copied");
    return listed;
  }

  /** One that is refused holds up no other. */
  async #copyAll(listed: readonly ReportedConsumer[]): Promise<void> {
    const { byName } = this.#lead.leader.context.consumers;
    const copied = new Map<string, string>();
    let failure: Error | undefined;
    for (const consumer of listed) {
      const { name } = consumer;
      const here = byName.get(name);
      const text = writeJson(consumer.config);
      try {
        if (!here || (here.copied && here.standsBy && this.#copied.get(name) !== text)) await this.#copy(consumer);
        copied.set(name, text);
      } catch (error) {
        failure ??= new Error(`${name}: ${(error as Error).message}`);
      }
    }
    this.#copied = copied;
    if (failure) throw failure;
  }

  async #copy(consumer: ReportedConsumer): Promise<void> {
    const { around, account } = this.#lead;
    const read = (around.parts.remotes as RemoteAccess).readConsumer(consumer.name, consumer.config);
    // The origin may have more replicas than this stream.
    const draft = { ...read, replicas: 0 };
    const request = { draft, action: "replace", pedantic: false, copiedAt: floorOf(consumer) } as const;
    if (!this.#closed) await around.putConsumer(account, this.#link.stream.name, request);
  }

  #hangUp(): void {
    this.#api?.close();
    this.#api = undefined;
  }
}
