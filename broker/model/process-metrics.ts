/**
 * prom-client has three gauges whose names end in `_total`, which Prometheus keeps for counters. Dashboards for Node
 * use those names, so both programs keep them and claim no type.
 */
export function untypeFalseCounters(exposition: string): string {
  return exposition.replace(/^(# TYPE nodejs_\w+_total) gauge$/gm, "$1 untyped");
}
