import type { VNode } from "preact";
import type { DashboardState } from "../model/dashboard-contract.ts";
import { formatBytes } from "../model/format.ts";
import type { StreamOverview } from "../model/overview.ts";
import { escapeLine } from "../model/safe-text.ts";
import { Sparkline } from "./charts.tsx";
import type { History } from "./history.ts";
import { Badge, formatRate, NumberCell, Omitted, Problem, StreamLink, Table, type Tone } from "./parts.tsx";

type ReplicaState = StreamOverview["replicas"][number]["state"];

const TONES: Record<ReplicaState, Tone> = {
  leader: "good",
  current: "plain",
  behind: "warning",
  waiting: "warning",
  offline: "bad",
};
const COLUMNS = ["Stream", "#Stored/s", "#Delivered/s", "Rate trend", "#Messages", "#Size", "Size trend", "Replicas"];

export function Streams({ state, history }: { state: DashboardState; history: History }): VNode {
  const { account, streams, streamCount } = state;
  const rows = streams.map(({ name, subjects, counts, replicas, problems }) => {
    const samples = history.of(account, name);
    const latest = counts && samples.at(-1);
    return (
      <tr key={name}>
        <th scope="row">
          <StreamLink account={account} stream={name} />
          <small>{escapeLine(subjects.join(" "))}</small>
        </th>
        <NumberCell value={latest?.stored} format={formatRate} />
        <NumberCell value={latest?.delivered} format={formatRate} />
        <td>
          <Sparkline label="Stored each second" values={samples.map(({ stored }) => stored)} />
        </td>
        <NumberCell value={counts?.messages} />
        <NumberCell value={counts?.bytes} format={formatBytes} />
        <td>
          <Sparkline label="Bytes" values={samples.map(({ bytes }) => bytes)} />
        </td>
        <td class="replicas">
          {replicas.map(({ broker, state: health }, position) => (
            <Badge key={position} tone={TONES[health]}>{`${escapeLine(broker)} ${health}`}</Badge>
          ))}
          {problems.map(({ text }) => (
            <Problem key={text} text={text} />
          ))}
        </td>
      </tr>
    );
  });
  return (
    <section aria-label="Streams">
      <h2>Streams</h2>
      {rows.length === 0 ? <p class="aside">There are none.</p> : <Table columns={COLUMNS}>{rows}</Table>}
      <Omitted shown={streams.length} total={streamCount} />
    </section>
  );
}
