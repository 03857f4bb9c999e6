import type { VNode } from "preact";
import type { DashboardState } from "../model/dashboard-contract.ts";
import { describeUnheard, type Diagnosis, type Finding } from "../model/overview.ts";
import { escapeLine } from "../model/safe-text.ts";
import { Badge, NumberCell, Omitted, Problem, StreamLink, Table, type Tone } from "./parts.tsx";

const TONES: Record<Diagnosis["state"], Tone> = {
  stuck: "bad",
  waiting: "warning",
  moving: "good",
  caught_up: "plain",
};
const COLUMNS = ["Consumer", "Stream", "#Undelivered", "#Unacked", "State", "Why"];

export function Consumers({ state: overview }: { state: DashboardState }): VNode {
  const { account, streams, consumers, consumerCount } = overview;
  const unheard = describeUnheard(streams);
  return (
    <section aria-label="Consumers">
      <h2>Consumers, by lag</h2>
      {unheard && <Problem text={unheard} />}
      {consumers.length === 0 ? (
        !unheard && <p class="aside">There are none.</p>
      ) : (
        <Table columns={COLUMNS}>
          {consumers.map(({ stream, name, counts, state, findings }) => (
            <tr key={`${stream} ${name}`}>
              <th scope="row">{escapeLine(name)}</th>
              <td>
                <StreamLink account={account} stream={stream} />
              </td>
              <NumberCell value={counts?.pending} />
              <NumberCell value={counts?.ackPending} />
              <td>
                <Badge tone={TONES[state]}>{state.replace("_", " ")}</Badge>
              </td>
              <td class="why">{findings.map(Explanation)}</td>
            </tr>
          ))}
        </Table>
      )}
      <Omitted shown={consumers.length} total={consumerCount} />
    </section>
  );
}

function Explanation({ kind, text, advice, command }: Finding): VNode {
  return (
    <p key={kind}>
      {escapeLine(text)}
      {advice && (
        <small>
          {escapeLine(advice)} {command && <code>{escapeLine(command)}</code>}
        </small>
      )}
    </p>
  );
}
