import { assessHealth } from "../catalog/health.ts";
import { Caretaker } from "../cluster/caretaker.ts";
import { LossJudge } from "../cluster/loss-judge.ts";
import { Surveyor } from "../cluster/surveyor.ts";
import type { Replica } from "../group/replica.ts";
import { BrokerError, isFailure, unless } from "../model/errors.ts";
import type { BrokerLocation, ClusterHealth, LossReport, Permission } from "../model/upkeep-contract.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterUpkeep } from "./streams.ts";

/** How long the answer to a permit waits for the groups that were handed over to work again. */
const SUCCESSION_TICKS = 10;
/** A refusal may be due to a handover that ends in a moment. */
const SECOND_LOOK_TICKS = 2;

/** Stopping, draining and giving up brokers. Any broker takes the requests, and the catalog's leader decides. */
export class Upkeep implements ClusterUpkeep {
  readonly #cluster: Cluster;
  readonly #surveyor: Surveyor;
  readonly #caretaker: Caretaker;
  readonly #judge: LossJudge;

  constructor(cluster: Cluster, replicas: () => Replica[]) {
    const { parts, seat, local } = cluster;
    this.#cluster = cluster;
    this.#surveyor = new Surveyor(parts, seat, local);
    this.#caretaker = new Caretaker(parts, seat, local, this.#surveyor);
    this.#judge = new LossJudge(parts, seat, local);
    parts.calls.serve("yieldLeads", async () => {
      await this.#yieldLeads(replicas);
      return { kind: "answered", reply: null };
    });
  }

  tick(): void {
    this.#caretaker.tick();
    this.#judge.tick();
  }

  async health(): Promise<ClusterHealth> {
    const { seat, parts } = this.#cluster;
    if (seat.leader !== undefined) await seat.request({ kind: "barrier" });
    if (!seat.registered) throw new BrokerError("unavailable");
    const reports = await this.#surveyor.survey();
    return assessHealth(seat.catalog, reports, parts.links.presence);
  }

  async permitStop(name: string): Promise<Permission> {
    const { seat, parts } = this.#cluster;
    const ask = async (): Promise<void> => {
      await seat.request({ kind: "barrier" });
      await seat.request({ kind: "permitStop", name, reports: await this.#surveyor.survey() });
    };
    return permission(async () => {
      await ask().catch(async (error: unknown) => {
        if (!isFailure(error, "notPermitted")) throw error;
        for (const end = parts.ticker.ticks + SECOND_LOOK_TICKS; parts.ticker.ticks < end;)
          await parts.ticker.pause(end);
        await ask();
      });
      const broker = seat.catalog.brokerNamed(name)?.id;
      if (broker !== undefined) await parts.calls.call(broker, "yieldLeads", null);
    });
  }

  async endStopPermit(name: string): Promise<void> {
    await this.#cluster.seat.request({ kind: "endStopPermit", name });
  }

  drain(name: string): Promise<Permission> {
    return permission(() => this.#cluster.seat.request({ kind: "drain", name }));
  }

  async cancelDrain(name: string): Promise<void> {
    await this.#cluster.seat.request({ kind: "cancelDrain", name });
  }

  async locate(name: string, location: BrokerLocation): Promise<void> {
    await this.#cluster.seat.request({ kind: "locate", name, location });
  }

  async remove(name: string): Promise<void> {
    await unless("serverNotMember", this.#cluster.seat.request({ kind: "removeBroker", peer: name }));
  }

  loss(): Promise<LossReport> {
    return this.#judge.report();
  }

  acceptLoss(id: string): Promise<void> {
    return this.#judge.accept(id);
  }

  /** The replicas would do this at their next tick, once the catalog here shows the permit. */
  async #yieldLeads(replicas: () => Replica[]): Promise<void> {
    const { seat, parts } = this.#cluster;
    const leading = replicas().filter((replica) => replica.tenure);
    await seat.request({ kind: "barrier" });
    await Promise.all(replicas().map((replica) => replica.yieldLead()));
    const deadline = parts.ticker.ticks + SUCCESSION_TICKS;
    while (parts.ticker.ticks < deadline && !leading.every(({ caughtUp }) => caughtUp)) {
      await parts.ticker.pause(Infinity);
    }
  }
}

async function permission(ask: () => Promise<unknown>): Promise<Permission> {
  try {
    await ask();
    return { granted: true };
  } catch (error) {
    if (isFailure(error, "unavailable")) return { granted: false, reason: "the catalog has no leader" };
    if (isFailure(error, "notPermitted")) return { granted: false, reason: error.detail };
    throw error;
  }
}
