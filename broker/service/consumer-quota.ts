import type { Gateway } from "../cluster/gateway.ts";
import { tierOf, type StreamAllowance } from "../model/account.ts";
import { settleConsumer } from "../model/consumer-rules.ts";
import { BrokerError, unless } from "../model/errors.ts";
import type { ConsumerInfo } from "../model/info.ts";
import type { CallRequest } from "../model/requests.ts";
import type { Cluster } from "./cluster.ts";
import { usageOf } from "./usage.ts";

type Put = CallRequest<"putConsumer">;

/**
 * Holds one account to its limits on consumers. They are counted across the cluster before each new one, and this
 * broker makes one at a time, so the limit is passed by no more than one for each other broker.
 */
export class ConsumerQuota {
  readonly #cluster: Cluster;
  readonly #account: string;
  #last: Promise<unknown> = Promise.resolve();

  constructor(cluster: Cluster, account: string) {
    this.#cluster = cluster;
    this.#account = account;
  }

  put(gateway: Gateway, wanted: Put, allowance: StreamAllowance): Promise<ConsumerInfo> {
    const { config } = gateway.record.definition;
    const tier = tierOf(allowance, config.replicas);
    if (!tier) throw new BrokerError("noLimitsForTier");
    const request = tier.maxAckPending === Infinity ? wanted : withinAckPending(gateway, wanted, tier.maxAckPending);
    if (tier.maxConsumers === Infinity || request.action === "update") return gateway.call("putConsumer", request);
    const put = this.#last.then(async () => {
      const full = (await this.#count(gateway, allowance)) >= tier.maxConsumers;
      if (full && !(await exists(gateway, request.draft.name))) throw new BrokerError("tooManyConsumers");
      return gateway.call("putConsumer", request);
    });
    this.#last = put.catch(() => {});
    return put;
  }

  /** Rejects if the consumers that a restore brought are too many. */
  async checkRestored(gateway: Gateway): Promise<void> {
    const allowance = this.#cluster.parts.spaces.accounts.find(this.#account)?.jetStream;
    const most = allowance && tierOf(allowance, gateway.record.definition.config.replicas)?.maxConsumers;
    if (!allowance || most === undefined || most === Infinity) return;
    if ((await this.#count(gateway, allowance)) > most) throw new BrokerError("tooManyConsumers");
  }

  async #count({ record }: Gateway, { tiers }: StreamAllowance): Promise<number> {
    return (await usageOf(this.#cluster, this.#account, tiers && record.definition.config.replicas)).consumers;
  }
}

/** A consumer that names no limit of its own gets the account's, if the default would be higher. */
function withinAckPending({ record }: Gateway, request: Put, most: number): Put {
  const { draft, pedantic } = request;
  const { ackPolicy, maxAckPending } = settleConsumer(draft, record.definition.config, pedantic);
  if (ackPolicy === "none" || (maxAckPending > 0 && maxAckPending <= most)) return request;
  if ((draft.maxAckPending ?? 0) > 0 || pedantic) throw new BrokerError("ackPendingTooHigh", most);
  return { ...request, draft: { ...draft, maxAckPending: most } };
}

async function exists(gateway: Gateway, consumer: string): Promise<boolean> {
  return (await unless("consumerNotFound", gateway.call("consumerInfo", { consumer }))) !== undefined;
}
