// Measures confirmed publishing and acked consuming over AMQP, beside RabbitMQ's quorum queues.
import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect as connectNats } from "@nats-io/transport-node";
import { connect } from "amqplib";
import { formatTable } from "../../broker/cli/format.ts";
import { streamNameOf } from "../../broker/model/amqp/queue.ts";
import { Child, Servers } from "../support/processes.ts";
import { Rabbits } from "../support/rabbitmq.ts";
import { AmqpLoad } from "./amqp-load.ts";
import { formatFigure, formatRate } from "./report.ts";
import { retrying } from "./site.ts";
import { median } from "./statistics.ts";

const ROUNDS = 5;
const [FIRST_WARM_UP_MS, WARM_UP_MS, TIMED_MS] = [4000, 1000, 2000];
const TARGET = 2;
const SERVE = [process.execPath, "dist/broker/cli/millrace.cjs", "serve"];
const DIRECTORY = resolve("build");

interface Side {
  url: string;
  leaderOf: (queue: string) => Promise<string>;
}

type Rates = Record<"publish" | "consume", number>;

let version = "";

async function measure({ url, leaderOf }: Side, nodes: number, warmUpMs: number): Promise<Rates> {
  const admin = await connect(url);
  // Calls reject by themselves. Unheard, the servers' end after a failure would hide its cause.
  admin.on("error", () => {});
  const { product, version: release } = admin.connection.serverProperties;
  if (product === "RabbitMQ") version = release;
  const channel = await admin.createChannel();
  const quorum = { "x-queue-type": "quorum", "x-quorum-initial-group-size": nodes };
  const { queue } = await channel.assertQueue(`bench-${Date.now()}`, { arguments: quorum });
  const leader = await leaderOf(queue);
  const [publisher, consumer] = [await AmqpLoad.open(leader), await AmqpLoad.open(leader)];
  const { count, rate } = await publisher.publish(queue, warmUpMs, TIMED_MS);
  const consume = await consumer.consume(queue, count);
  await Promise.all([publisher.close(), consumer.close(), channel.deleteQueue(queue)]);
  await admin.close();
  await new Child(["sync", "-f", DIRECTORY]).ended;
  return { publish: rate, consume };
}

async function compare(nodes: number): Promise<string[][]> {
  const rabbits = await Rabbits.start(nodes, { parentDirectory: DIRECTORY });
  const servers = await Servers.start(SERVE, nodes, { amqp: true, parentDirectory: DIRECTORY });
  const nats = await connectNats({ servers: servers.urls });
  try {
    await rabbits.control("await_online_nodes", String(nodes), "--timeout", "10");
    const manager = await retrying(() => jetstreamManager(nats));
    const ours: Side = {
      url: servers.all[0].amqpUrl,
      async leaderOf(queue) {
        const { cluster } = await manager.streams.info(streamNameOf(queue));
        if ((cluster?.replicas?.length ?? 0) !== nodes - 1) throw new Error(`the queue has not ${nodes} replicas`);
        return (nodes === 1 ? servers.all[0] : servers.named(cluster?.leader)).amqpUrl;
      },
    };
    // A quorum queue is first led by the node where it was declared.
    const theirs: Side = { url: rabbits.urls[0], leaderOf: async () => rabbits.urls[0] };
    const rounds: Map<Side, Rates>[] = [];
    for (const side of [theirs, ours]) await measure(side, nodes, FIRST_WARM_UP_MS);
    while (rounds.length < ROUNDS) {
      const round = new Map<Side, Rates>();
      for (const side of rounds.length % 2 === 0 ? [ours, theirs] : [theirs, ours])
        round.set(side, await measure(side, nodes, WARM_UP_MS));
      console.error(`${nodes} nodes: round ${rounds.push(round)} of ${ROUNDS}`);
    }
    return (["publish", "consume"] as const).map((workload) => {
      const [own, peer] = [ours, theirs].map((side) => rounds.map((round) => round.get(side)![workload]));
      const ratios = own.map((rate, at) => rate / peer[at]);
      const [ratio, lowest, highest] = [median(ratios), Math.min(...ratios), Math.max(...ratios)].map(formatFigure);
      const verdict = median(ratios) >= TARGET ? "met" : "MISSED";
      return [
        workload,
        String(nodes),
        formatRate(median(own)),
        formatRate(median(peer)),
        `${ratio} (${lowest} to ${highest})`,
        verdict,
      ];
    });
  } finally {
    await nats.close();
    await Promise.all([servers.remove(), rabbits.remove()]);
  }
}

// Leaving through `exit` takes the servers along.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

mkdirSync(DIRECTORY, { recursive: true });
const rows = [...(await compare(1)), ...(await compare(3))];
console.log(
  await formatTable([
    ["WORKLOAD", "NODES", "MILLRACE", `RABBITMQ ${version}`, "RATIO (RANGE)", `TARGET ${TARGET}`],
    ...rows,
  ]),
);
