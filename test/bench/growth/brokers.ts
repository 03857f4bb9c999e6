import { Keys } from "../../../broker/bench/payload.ts";
import { createStream, stateOf } from "../../../broker/bench/publishing.ts";
import { FeatureKey } from "../../../broker/model/features.ts";
import { SMALL } from "../rows.ts";
import { sum } from "../usage.ts";
import { shown } from "./findings.ts";
import { probe, rateOf, RUNS_BYTES, type Study } from "./study.ts";

const KEYS = new Keys(10_000);

/** A partition of three replicas for each broker, and at each broker a publisher with a whole window to all of them. */
export const BROKERS: Study = {
  id: "brokers",
  unit: "brokers",
  sizes: [3, 5, 9],
  quickSizes: [3, 5],
  diskBytes: () => 2 * RUNS_BYTES,
  async run(lab, sizes) {
    const all = await lab.each(sizes, (size) =>
      lab.on(size, async (site) => {
        const { session, servers } = site;
        const config = { metadata: { [FeatureKey.partitions]: String(size) } };
        const stream = { ...(await createStream(session, { replicas: 3, config })), partitions: size };
        const endpoints = servers.all.map((server) => site.endpointOf(server));
        const traffic = { keys: KEYS, endpoints, connections: size, inFlight: size * SMALL.inFlight };
        const peerBytes = async () => sum((await Promise.all(servers.all.map(probe))).map((each) => each.peerBytes));
        const bytesBefore = await peerBytes();
        // So many processes on a few cores are slow to compile.
        for (let warmed = 3; warmed < size; warmed += 3) await lab.publishOnce(site, stream, traffic);
        const publish = await lab.publish(site, stream, traffic);
        const bytes = ((await peerBytes()) - bytesBefore) / (await stateOf(session, stream)).messages;
        return { cpu: publish.serverMicrosPerMessage, bytes, rate: rateOf(publish) };
      }),
    );
    const column = (field: keyof (typeof all)[0]) => all.map((each) => each[field]);
    return [
      shown("all brokers' CPU for a message, µs", column("cpu")),
      shown("between brokers for a message, B", column("bytes")),
      shown("publishes a second, on this one machine", column("rate")),
    ];
  },
};
