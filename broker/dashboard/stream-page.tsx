import type { VNode } from "preact";
import type { DashboardState } from "../model/dashboard-contract.ts";
import { escapeLine } from "../model/safe-text.ts";
import { BYTES, Chart, RATE } from "./charts.tsx";
import { Consumers } from "./consumers.tsx";
import type { History } from "./history.ts";
import { MessageBrowser } from "./messages.tsx";
import { Problem } from "./parts.tsx";
import { Streams } from "./streams.tsx";

export function StreamPage({ state, name, history }: { state: DashboardState; name: string; history: History }): VNode {
  const { account, streams } = state;
  if (streams.length === 0) return <Problem text={`There is no stream ${name} that you may see.`} />;
  // A partitioned stream is a list of its partitions, which have the messages.
  const hasMessages = streams[0].name === name;
  const samples = history.of(account, name);
  const timesMs = samples.map(({ atMs }) => atMs);
  const rates = { stored: samples.map(({ stored }) => stored), delivered: samples.map(({ delivered }) => delivered) };
  return (
    <>
      <h1>{escapeLine(name)}</h1>
      {hasMessages && (
        <div class="charts">
          <Chart title="Messages a second" timesMs={timesMs} lines={rates} unit={RATE} />
          <Chart title="Size" timesMs={timesMs} lines={{ size: samples.map(({ bytes }) => bytes) }} unit={BYTES} />
        </div>
      )}
      <Streams state={state} history={history} />
      <Consumers state={state} />
      {hasMessages && <MessageBrowser account={account} stream={name} />}
    </>
  );
}
