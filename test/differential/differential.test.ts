import { connect, type NatsConnection } from "@nats-io/transport-node";
import { afterAll, afterEach, beforeAll, expect, onTestFailed, test, vi } from "vitest";
import { startTestBroker, type TestBroker } from "../support/brokers.ts";
import { comparable } from "./comparable.ts";
import { Dice } from "./dice.ts";
import { startPeer, type Peer } from "./peer.ts";
import { Player, STREAMS } from "./player.ts";
import { Steps } from "./steps.ts";

const STEPS_PER_SEED = 150;

/** `SEEDS=7` repeats one run, and `SEEDS=1-500` searches further. */
const [firstSeed, lastSeed = firstSeed] = (process.env.SEEDS ?? "1-10").split("-").map(Number);
const seeds = Array.from({ length: lastSeed - firstSeed + 1 }, (_, position) => firstSeed + position);

let broker: TestBroker;
let peer: Peer;
let connections: NatsConnection[];

beforeAll(async () => {
  [broker, peer] = await Promise.all([startTestBroker({ shared: true }), startPeer()]);
  connections = await Promise.all([broker.connect(), connect({ servers: peer.url })]);
  // nats-server removes the directory of its last stream in the background, which can fail the next creation.
  for (const connection of connections) {
    await connection.request("$JS.API.STREAM.CREATE.KEPT", '{"name":"KEPT"}', { timeout: 10_000 });
  }
});

afterEach(async () => {
  for (const connection of connections) {
    for (const name of STREAMS) await connection.request(`$JS.API.STREAM.DELETE.${name}`, "", { timeout: 10_000 });
  }
});

afterAll(async () => {
  await connections[1].close();
  await Promise.all([broker.close(), peer.stop()]);
});

test.each(seeds)("seed %i gets the same answers from Millrace and from nats-server", async (seed) => {
  const modern = (connections[1].info?.api_lvl ?? 0) >= 4;
  const [ours, theirs] = connections.map((connection) => new Player(connection));
  const steps = new Steps(new Dice(seed), modern);
  const history: string[] = [];
  onTestFailed(() => console.log(history.join("\n")));

  let survey: any[] = [];
  for (let count = 0; count < STEPS_PER_SEED; count++) {
    const step = steps.next(survey);
    const [actual, expected] = await Promise.all([ours.play(step), theirs.play(step)]);
    history.push(`${JSON.stringify(step)} -> ${JSON.stringify(expected)}`);
    expect(comparable(actual, modern)).toEqual(comparable(expected, modern));

    // nats-server updates its consumers some time after it has answered.
    survey = await vi.waitFor(
      async () => {
        const [found, wanted] = await Promise.all([ours.survey(), theirs.survey()]);
        expect(comparable(found, modern)).toEqual(comparable(wanted, modern));
        return wanted;
      },
      { timeout: 2000, interval: 5 },
    );
  }
});
