import { connect } from "node:net";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Address } from "../../../broker/model/address.ts";
import { eventually, startTestBroker } from "../../support/brokers.ts";
import { fuzzRuns, mutated } from "../../support/fuzzing.ts";

const ERROR_LEVEL = 50;
const CONNECT =
  'CONNECT {"verbose":false,"headers":true,"no_responders":true,"protocol":1,"name":"x"}\r\nSUB in.* 0\r\n';

const WORDS = [
  " ",
  "\t",
  "\r\n",
  "\n",
  "\0",
  ".",
  "*",
  ">",
  "-1",
  "0",
  "1e9",
  "9".repeat(20),
  "null",
  '"',
  "{",
  "[",
  ":",
];

/** The sizes are right, so that a damaged subject, header or body gets past the framing to whoever reads it. */
function publish(subject: string, body: string, headers = ""): fc.Arbitrary<Buffer> {
  const maybeDamaged = (text: string) => {
    const valid = fc.constant(Buffer.from(text));
    return fc.oneof({ weight: 3, arbitrary: valid }, mutated(valid, WORDS)).map((bytes) => bytes.toString("latin1"));
  };
  const block = headers && `NATS/1.0\r\n${headers}\r\n\r\n`;
  return fc.tuple(maybeDamaged(subject), maybeDamaged(block), maybeDamaged(body)).map(([to, head, rest]) => {
    return Buffer.from(`HPUB ${to} in.1 ${head.length} ${head.length + rest.length}\r\n${head}${rest}\r\n`, "latin1");
  });
}

const OPERATION = fc.oneof(
  fc
    .constantFrom(
      "SUB a.* 1\r\n",
      "SUB > workers 2\r\n",
      "UNSUB 1 2\r\n",
      "PING\r\n",
      "PONG\r\n",
      "PUB a.b 2\r\nhi\r\n",
    )
    .map((text) => Buffer.from(text)),
  publish("nobody", "hello", "A: b"),
  publish("S.a", "hello", "Nats-Msg-Id: 1\r\nNats-Expected-Last-Subject-Sequence: 0"),
  publish("S.b", "hello", "Nats-TTL: 10s\r\nNats-Rollup: sub"),
  publish("$JS.API.CONSUMER.MSG.NEXT.S.C", '{"batch":2,"max_bytes":1000,"expires":1000000,"no_wait":false}'),
  publish("$JS.API.CONSUMER.CREATE.S.D", '{"stream_name":"S","config":{"name":"D","filter_subject":"S.*"}}'),
  publish("$JS.API.STREAM.INFO.S", '{"subjects_filter":"S.>","offset":0,"deleted_details":true}'),
  publish("$JS.API.STREAM.PURGE.S", '{"filter":"S.a","keep":1}'),
  publish("$JS.API.DIRECT.GET.S", '{"seq":1,"next_by_subj":"S.*","batch":2}'),
  publish("$JS.ACK.S.C.1.1.1.1700000000000000000.0", '-NAK {"delay":1000}'),
);

/** Resolves when the broker has closed its side too. */
function converse(address: Address, bytes: Buffer): Promise<unknown> {
  const socket = connect(address).on("error", () => {});
  return new Promise((resolve) => socket.end(bytes).resume().on("close", resolve));
}

test("whatever a client sends, the broker ends cleanly with it and serves the next", async () => {
  const server = await startTestBroker();
  const bystander = await server.connect({ reconnect: false });
  const manager = await jetstreamManager(bystander);
  const features = { allow_direct: true, allow_msg_ttl: true, allow_rollup_hdrs: true };
  await manager.streams.add({ name: "S", subjects: ["S.>"], ...features });
  await manager.consumers.add("S", { durable_name: "C", ack_policy: "explicit" });
  const { subscriptions } = await server.monitor("/varz");

  const session = fc.array(OPERATION, { maxLength: 8 }).map((parts) => Buffer.concat([Buffer.from(CONNECT), ...parts]));
  await fc.assert(
    fc.asyncProperty(fc.oneof(session, mutated(session, WORDS)), async (bytes) => {
      await converse(server.broker.clientAddress, bytes);
      expect(server.log.splice(0).filter(({ level }) => level >= ERROR_LEVEL)).toEqual([]);
    }),
    fuzzRuns(600),
  );

  expect((await jetstream(bystander).publish("S.last")).seq).toBeGreaterThan(1);
  await eventually(async () => expect(await server.monitor("/varz")).toMatchObject({ connections: 1, subscriptions }));
});
