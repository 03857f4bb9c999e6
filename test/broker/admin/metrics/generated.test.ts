// After a change to a metric, `npx vitest run test/broker/admin/metrics/generated --update` writes docs/metrics.md again.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PREFIX, typeOf, type Family } from "../../../../broker/admin/metrics/exposition.ts";
import * as families from "../../../../broker/admin/metrics/families.ts";
import { MAX_NAMED } from "../../../../broker/admin/metrics/rows.ts";
import { OperatorMetrics, type Observed } from "../../../../operator/metrics.ts";
import { expectFile } from "../../../support/generated.ts";
import { REPOSITORY } from "../../../support/program.ts";

const MARK =
  "<!-- The rest is generated from the metrics' definitions by test/broker/admin/metrics/generated.test.ts. -->";

const SECTIONS: Record<string, Family<never>[]> = {
  Brokers: [families.BROKER, families.CLUSTER, families.OVERFLOW],
  Storage: [families.STORE, families.STORAGE],
  Streams: [families.REPLICA],
  Followers: [families.FOLLOWER],
  Consumers: [families.CONSUMER],
  "Mirrors and sources": [families.ORIGIN],
};

interface Metric {
  name: string;
  type: string;
  labelNames: readonly string[];
  help: string;
}

function metricsIn({ labels: labelNames, measures, histograms = [] }: Family<never>): Metric[] {
  return [
    ...measures.map(([name, help]) => ({ name: PREFIX + name, type: typeOf(name), labelNames, help })),
    ...histograms.map(([name, help]) => ({ name: PREFIX + name, type: "histogram", labelNames, help })),
  ];
}

/** Labels that all its metrics have stand once, above the table. */
function sectionOf(title: string, metrics: Metric[]): string {
  const labels = metrics.map(({ labelNames }) => labelNames.map((label) => `\`${label}\``).join(", "));
  const shared = new Set(labels).size === 1;
  const rows = metrics.map(({ name, type, help }, position) => [`\`${name}\``, type, labels[position], help]);
  const table = [["Metric", "Type", "Labels", "Meaning"], Array(4).fill("-"), ...rows].map(
    (cells) => `| ${(shared ? cells.toSpliced(2, 1) : cells).join(" | ")} |`,
  );
  return [`## ${title}`, shared ? `Labels: ${labels[0]}.` : "", table.join("\n")].join("\n\n");
}

test("the reference of the metrics is current", async () => {
  expect(new Set(Object.values(SECTIONS).flat())).toEqual(new Set(Object.values(families)));
  const [introduction] = (await readFile(join(REPOSITORY, "docs/metrics.md"), "utf8")).split(MARK);
  for (const [kind, bound] of Object.entries(MAX_NAMED)) {
    expect(introduction).toMatch(new RegExp(`^\\| \`${kind}\` +\\| ${bound.toLocaleString("en")} `, "m"));
  }
  const ofOperator = new OperatorMetrics({} as Observed).registry.getMetricsAsArray() as unknown as Metric[];
  const sections = [
    ...Object.entries(SECTIONS).map(([title, members]) => sectionOf(title, members.flatMap(metricsIn))),
    sectionOf(
      "The operator",
      ofOperator.filter(({ name }) => name.startsWith(PREFIX)),
    ),
  ];
  await expectFile("docs/metrics.md", [introduction + MARK, ...sections].join("\n\n"));
});
