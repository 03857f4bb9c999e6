import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { Child } from "../support/processes.ts";
import { REPOSITORY } from "../support/program.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { RULE_FILES, RULES, type Rule } from "./chart.ts";

/** In promtool's notation, a minute apart: `5x9` stays at 5, `5+2x9` grows by 2, and `_` is no sample. */
type History = Record<string, string>;

const MINUTES = 40;
const steady = (value: number | string) => `${value}x${MINUTES}`;
const lately = (before: number, after: number) => `${before}x${MINUTES - 2} ${after} ${after}`;

const broker = (name: string, more = "", instance = "b0") =>
  `${name}{job="millrace",namespace="shop",broker_cluster="events",instance="${instance}",${more}}`;
const ofStream = (name: string, more = "", instance?: string) =>
  broker(`millrace_${name}`, `account="$G",stream="S",${more}`, instance);
const ofConsumer = (name: string, instance?: string) => ofStream(`consumer_${name}`, 'consumer="C"', instance);
const operator = (name: string, more = "") => `millrace_operator_${name}{namespace="system",instance="o0",${more}}`;

/** A hundred a minute, of which so many take between one and 2.5 seconds. */
const latencies = (name: string, slow: number): History => ({
  [broker(`millrace_${name}_duration_seconds_bucket`, 'le="0.01"')]: steady(`0+${100 - slow}`),
  [broker(`millrace_${name}_duration_seconds_bucket`, 'le="1"')]: steady(`0+${100 - slow}`),
  [broker(`millrace_${name}_duration_seconds_bucket`, 'le="2.5"')]: steady("0+100"),
  [broker(`millrace_${name}_duration_seconds_bucket`, 'le="+Inf"')]: steady("0+100"),
});

/** For each alert, its series when all is well, and what changes when it should fire. */
const STORIES: Record<string, [healthy: History, ...sick: History[]]> = {
  BrokerDown: gauge(broker("up"), 1, 0),
  BrokerAway: [
    { [broker("millrace_cluster_brokers")]: steady(3), [broker("millrace_cluster_brokers_online")]: lately(3, 2) },
    { [broker("millrace_cluster_brokers_online")]: steady(2) },
  ],
  BrokerNotReady: gauge(broker("millrace_ready"), 1, 0),
  CatalogLeaderless: gauge(broker("millrace_catalog_has_leader"), 1, 0),
  EventLoopStalls: gauge(broker("millrace_event_loop_delay_max_seconds"), 0.05, 3),
  ClientsCutOff: counter(broker("millrace_slow_consumers_total"), 0, 1),
  MetricsOverflow: gauge(broker("millrace_metrics_overflow", 'kind="consumer"'), 0, 7),
  DiskFilling: share(broker("millrace_disk_free_bytes"), broker("millrace_disk_size_bytes"), 25, 15),
  DiskFull: [{ [broker("millrace_disk_full")]: steady(0) }, { [broker("millrace_disk_full")]: lately(0, 1) }],
  StoreNearLimit: share(
    broker("millrace_store_reserved_bytes", 'storage="file"'),
    broker("millrace_store_limit_bytes", 'storage="file"'),
    85,
    95,
  ),
  SlowSyncs: [latencies("sync", 0), latencies("sync", 5)],
  SlowCommits: [latencies("commit", 0), latencies("commit", 5)],
  DamageFound: [
    { [broker("millrace_damage_found_total")]: steady(1), [broker("process_start_time_seconds")]: steady(-86_400) },
    { [broker("millrace_damage_found_total")]: lately(1, 2) },
    { [broker("process_start_time_seconds")]: steady(0) },
  ],
  DamageUnrepaired: [
    { [ofStream("stream_damaged")]: lately(0, 1), [broker("millrace_broken_replicas")]: steady(0) },
    { [ofStream("stream_damaged")]: steady(1) },
    { [broker("millrace_broken_replicas")]: steady(1) },
  ],
  StreamLeaderless: [
    { [ofStream("stream_leaderless")]: lately(0, 1), [ofStream("stream_leaderless", "", "cut-off")]: steady(1) },
    { [ofStream("stream_leaderless")]: steady(1) },
  ],
  ReplicasBehind: gauge(ofStream("replica_behind", 'follower="b1"'), 0, 1),
  FrequentElections: counter(ofStream("stream_elections_total"), 0.25, 1),
  DeadLettersStuck: gauge(ofStream("stream_dead_letters_stuck"), 0, 1),
  OriginFailing: gauge(ofStream("origin_failing", 'origin="O"'), 0, 1),
  OriginBehind: gauge(ofStream("origin_lag_messages", 'origin="O"'), 500, 20_000),
  ConsumerBehind: [
    {
      [ofConsumer("lag_messages")]: lately(50, 20_000),
      [ofStream("consumer_lag_messages", 'consumer="resting"')]: steady(20_000),
      [ofStream("consumer_ack_floor_sequence", 'consumer="resting"')]: steady(1),
      [ofStream("consumer_paused", 'consumer="resting"')]: steady(1),
    },
    { [ofConsumer("lag_messages")]: steady(20_000) },
    // The stream's leader has just changed.
    {
      [ofConsumer("lag_messages")]: `20000x${MINUTES - 3} stale`,
      [ofConsumer("lag_messages", "b1")]: `_x${MINUTES - 2} 20000x2`,
    },
  ],
  ConsumerStalled: [
    {
      [ofConsumer("ack_floor_sequence")]: steady("0+10"),
      [ofStream("consumer_lag_messages", 'consumer="idle"')]: steady(0),
      [ofStream("consumer_ack_floor_sequence", 'consumer="idle"')]: steady(1),
    },
    { [ofConsumer("ack_floor_sequence")]: steady(7) },
  ],
  ManyRedeliveries: [
    { [ofConsumer("delivered_messages_total")]: steady("0+100"), [ofConsumer("redeliveries_total")]: steady("0+10") },
    { [ofConsumer("redeliveries_total")]: steady("0+50") },
  ],
  MessagesExhausted: counter(ofConsumer("exhausted_messages_total"), 0, 1),
  OperatorAbsent: [...gauge(operator("leader"), 1, 0), { [operator("leader")]: "1" }],
  OperatorWatchFailing: gauge(operator("watch_up", 'type="pods"'), 1, 0),
  ReconcileErrors: [
    {
      [operator("steps_total", 'kind="Stream",outcome="error"')]: lately(0, 3),
      [operator("steps_total", 'kind="Stream",outcome="conflict"')]: steady("0+1"),
    },
    { [operator("steps_total", 'kind="Stream",outcome="error"')]: steady("0+1") },
  ],
  ResourceNotReady: gauge(operator("resources", 'kind="Stream",ready="False",reason="NoQuorum"'), 0, 1),
};

/** A moment's trouble is healthy. */
function gauge(series: string, healthy: number, sick: number): [History, History] {
  return [{ [series]: lately(healthy, sick) }, { [series]: steady(sick) }];
}

function counter(series: string, healthyPerMinute: number, sickPerMinute: number): [History, History] {
  return [{ [series]: steady(`9+${healthyPerMinute}`) }, { [series]: steady(`9+${sickPerMinute}`) }];
}

function share(part: string, whole: string, healthyPercent: number, sickPercent: number): [History, History] {
  return [{ [whole]: steady(100), [part]: steady(healthyPercent) }, { [part]: steady(sickPercent) }];
}

/** That one alert fires, with every label that its summary names, and no other. */
function promtoolTest(history: History, firing?: Rule): object {
  const named = [...(firing?.annotations.summary.matchAll(/\$labels\.(\w+)/g) ?? [])].map(
    ([, label]) => `,${label}!=""`,
  );
  const samples = firing ? [{ labels: `{alertname="${firing.alert}"}`, value: 1 }] : [];
  return {
    interval: "1m",
    input_series: Object.entries(history).map(([series, values]) => ({ series, values })),
    promql_expr_test: ["", named.join("")].map((labels) => ({
      expr: `count by (alertname) (ALERTS{alertstate="firing"${labels}})`,
      eval_time: `${MINUTES}m`,
      exp_samples: samples,
    })),
  };
}

test("promtool finds nothing wrong with the rules", async () => {
  const outcome = await new Child(["promtool", "check", "rules", "--lint-fatal", ...RULE_FILES]).ended;
  expect(outcome).toMatchObject({ code: 0, stderr: "" });
});

test("no alert fires on a healthy cluster, and each fires alone on its own trouble", async () => {
  expect(Object.keys(STORIES).map((name) => `Millrace${name}`)).toEqual(RULES.map(({ alert }) => alert));
  const stories = Object.values(STORIES);
  const healthy: History = Object.assign({}, ...stories.map(([history]) => history));
  const sick = stories.flatMap(([, ...troubles], position) =>
    troubles.map((trouble) => promtoolTest({ ...healthy, ...trouble }, RULES[position])),
  );
  const tests = { rule_files: RULE_FILES, evaluation_interval: "1m", tests: [promtoolTest(healthy), ...sick] };
  const directory = await scratchDirectory({ "tests.yaml": stringify(tests, { aliasDuplicateObjects: false }) });
  const outcome = await new Child(["promtool", "test", "rules", join(directory, "tests.yaml")]).ended;
  expect(outcome).toEqual({ code: 0, stdout: expect.stringContaining("SUCCESS"), stderr: "" });
});

test("each alert links to a section of its own in the runbook, which has no others", async () => {
  const runbook = await readFile(join(REPOSITORY, "docs/alerts.md"), "utf8");
  const sections = Array.from(runbook.matchAll(/^### (\w+)$/gm), ([, heading]) => heading);
  expect(RULES.map(({ alert, annotations }) => [alert, annotations.runbook_url])).toEqual(
    sections.map((heading) => [heading, `docs/alerts.md#${heading.toLowerCase()}`]),
  );
});
