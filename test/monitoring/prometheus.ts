import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePorts, LOOPBACK } from "../support/ports.ts";
import { Child } from "../support/processes.ts";
import { RULE_FILES } from "./chart.ts";

export interface Pod {
  name: string;
  namespace: string;
  labels: Record<string, string>;
  address: string;
}

export interface Sample {
  metric: Record<string, string>;
  value: [time: number, value: string];
}

/** What the Prometheus operator would make of a PodMonitor, with these pods in place of discovery. */
export function scrapeConfigOf({ metadata, spec }: any, pods: Pod[]): object {
  return {
    job_name: metadata.name,
    static_configs: pods.map(({ name, namespace, labels, address }) => {
      const discovered = Object.entries(labels).map(([key, value]) => [
        `__meta_kubernetes_pod_label_${key.replace(/\W/g, "_")}`,
        value,
      ]);
      return {
        targets: [address],
        labels: { namespace, __meta_kubernetes_pod_name: name, ...Object.fromEntries(discovered) },
      };
    }),
    relabel_configs: spec.podMetricsEndpoints[0].relabelings.map(({ sourceLabels, targetLabel, ...rest }) => ({
      source_labels: sourceLabels,
      target_label: targetLabel,
      ...rest,
    })),
  };
}

/** A real Prometheus with the chart's rules. */
export class Prometheus {
  readonly child: Child;
  readonly #address: string;

  private constructor(child: Child, address: string) {
    this.child = child;
    this.#address = address;
  }

  static async start(directory: string, scrapeConfigs: object[]): Promise<Prometheus> {
    const address = `${LOOPBACK}:${(await freePorts(1))[0]}`;
    const file = join(directory, "prometheus.json");
    const global = { scrape_interval: "1s", evaluation_interval: "1s" };
    await writeFile(file, JSON.stringify({ global, rule_files: RULE_FILES, scrape_configs: scrapeConfigs }));
    const flags = [
      `--config.file=${file}`,
      `--storage.tsdb.path=${directory}/series`,
      `--web.listen-address=${address}`,
    ];
    return new Prometheus(new Child(["prometheus", ...flags]), address);
  }

  async get(path: string, parameters: Record<string, string> = {}): Promise<any> {
    const response = await fetch(
      `http://${this.#address}/api/v1/${path}?${new URLSearchParams(parameters).toString()}`,
    );
    const { data, error } = (await response.json()) as any;
    if (error) throw new Error(`${error} in ${JSON.stringify(parameters)}`);
    return data;
  }

  /** The samples that are numbers. */
  async query(query: string): Promise<Sample[]> {
    const { result } = await this.get("query", { query });
    return result.filter(({ value }: Sample) => Number.isFinite(Number(value[1])));
  }
}
