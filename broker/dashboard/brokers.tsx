import type { VNode } from "preact";
import type { DashboardState } from "../model/dashboard-contract.ts";
import { formatCount } from "../model/format.ts";
import { escapeLine } from "../model/safe-text.ts";
import { Badge, Problem } from "./parts.tsx";

export function Brokers({ state: { brokers, catalogLeader } }: { state: DashboardState }): VNode {
  return (
    <section aria-label="Brokers">
      <h2>Brokers</h2>
      {catalogLeader === "" && <Problem text="The catalog has no leader, so no stream can be made or changed." />}
      <ul class="cards">
        {brokers.map(({ name, online, replicas, leaders }, position) => (
          <li key={position}>
            <strong>{escapeLine(name)}</strong>
            <Badge tone={online ? "good" : "bad"}>{online ? "online" : "offline"}</Badge>
            <small>{`Replicas: ${formatCount(replicas)}, leading: ${formatCount(leaders)}`}</small>
          </li>
        ))}
      </ul>
    </section>
  );
}
