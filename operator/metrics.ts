import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Caches } from "./caches.ts";
import type { Progress } from "./kube/work-queue.ts";
import { readyCondition } from "./plan/verdict.ts";

const PREFIX = "millrace_operator_";

export interface Observed {
  caches: Caches;
  leading(): boolean;
  queueDepth(): number;
}

export class OperatorMetrics {
  readonly registry = new Registry();
  readonly #steps = new Counter({
    name: `${PREFIX}steps_total`,
    help: "Reconcile steps, by outcome: settled, busy, retry, gone, conflict (with another write) or error.",
    labelNames: ["kind", "outcome"],
    registers: [this.registry],
  });
  readonly #stepSeconds = new Histogram({
    name: `${PREFIX}step_seconds`,
    help: "How long reconcile steps took.",
    labelNames: ["kind"],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers: [this.registry],
  });

  constructor(observed: Observed) {
    const { caches } = observed;
    collectDefaultMetrics({ register: this.registry });
    this.#gauge("leader", "1 while this process acts.", [], (gauge) => gauge.set(Number(observed.leading())));
    this.#gauge("queue_depth", "Resources that wait for a step.", [], (gauge) => gauge.set(observed.queueDepth()));
    this.#gauge("watch_up", "1 while the watches of a type work.", ["type"], (gauge) => {
      for (const { type, current } of caches.all) gauge.set({ type: type.plural }, Number(current));
    });
    this.#gauge(
      "resources",
      "Resources, by their Ready condition. Every pod counts them all.",
      ["kind", "ready", "reason"],
      (gauge) => {
        gauge.reset();
        for (const watched of caches.resources) {
          for (const { kind, status } of watched.all()) {
            const condition = readyCondition(status);
            gauge.inc({ kind, ready: condition?.status ?? "Unknown", reason: condition?.reason ?? "" });
          }
        }
      },
    );
  }

  countStep(kind: string, outcome: Progress | "conflict" | "error", seconds: number): void {
    this.#steps.inc({ kind, outcome });
    this.#stepSeconds.observe({ kind }, seconds);
  }

  #gauge(name: string, help: string, labelNames: string[], read: (gauge: Gauge) => void): void {
    const gauge: Gauge = new Gauge({
      name: PREFIX + name,
      help,
      labelNames,
      registers: [],
      collect: () => read(gauge),
    });
    this.registry.registerMetric(gauge);
  }
}
