import type { Logger } from "pino";
import type { CatalogSeat } from "../cluster/catalog-seat.ts";
import type { Directory } from "../cluster/directory.ts";
import type { LocalStream } from "../cluster/local-stream.ts";
import type { ClusterParts } from "../cluster/parts.ts";
import type { StreamLeader } from "../group/stream-leader.ts";
import { Pauses } from "../host/waiting.ts";
import { BrokerError } from "../model/errors.ts";
import type { CallName, CallReply, CallRequest } from "../model/requests.ts";

/** What links need of the broker around them. */
export interface LinkSurroundings {
  parts: ClusterParts;
  seat: CatalogSeat;
  directory: Directory;
  /** Within the account's limits, as for a client. */
  putConsumer(account: string, stream: string, request: CallRequest<"putConsumer">): Promise<unknown>;
}

/** One term in which this broker leads a stream, as the stream's links see it. */
export class Lead {
  readonly around: LinkSurroundings;
  readonly stream: LocalStream;
  readonly leader: StreamLeader;
  readonly account: string;
  readonly logger: Logger;
  readonly #pauses: Pauses;

  constructor(around: LinkSurroundings, stream: LocalStream, leader: StreamLeader) {
    this.around = around;
    this.stream = stream;
    this.leader = leader;
    this.account = stream.label.account;
    this.logger = stream.logger;
    this.#pauses = new Pauses(around.parts.environment.host.clock);
    leader.watchers.ended.push(() => this.#pauses.wake());
  }

  get ended(): boolean {
    return this.leader.closed;
  }

  /** Asks this very leadership, so the answer is committed. Rejects once it has ended. */
  async call<Name extends CallName>(name: Name, request: CallRequest<Name>): Promise<CallReply<Name>> {
    const outcome = await this.leader.call(name, request);
    if (outcome.kind !== "answered") throw new BrokerError("unavailable");
    return outcome.reply;
  }

  /** Ends early with the leadership. */
  pause(delayMs: number): Promise<void> {
    return this.ended ? Promise.resolve() : this.#pauses.pause(delayMs);
  }

  /** Runs work that nobody waits for. It handles its own refusals, so what it throws is a bug. */
  run(work: () => Promise<void>): void {
    work().catch(this.around.parts.environment.failed);
  }
}
