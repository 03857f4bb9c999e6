import type { Clock } from "../host/host.ts";
import { sleep } from "../host/waiting.ts";
import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { Message } from "../model/message.ts";
import { isPublishable } from "../model/subjects.ts";
import type { SubjectSpace } from "../routing/subject-space.ts";
import { decode, flag, integer, record, text } from "../model/api/codec.ts";
import type { ApiRequest, Endpoint } from "./endpoint.ts";
import { writeNow, writeStreamState } from "./info-json.ts";
import type { Outlet } from "./outlet.ts";
import { checkDeliverSubject } from "./permissions.ts";
import { isEmptyRequest } from "../model/api/request-json.ts";
import { writeStreamConfig } from "../model/api/stream-config-json.ts";

const KIB = 1024;
const INTEREST_WAIT_MS = 2000;
const ACK_WAIT_MS = 5000;
const POLL_MS = 20;

/** `jsck` asks for a check of every message, which each read does anyway. */
const REQUEST = record({
  target: ["deliver_subject", text],
  noConsumers: ["no_consumers", flag],
  chunkBytes: ["chunk_size", integer],
  windowBytes: ["window_size", integer],
  check: ["jsck", flag],
});

export function snapshotApi(space: SubjectSpace, outlet: Outlet): Endpoint {
  return { subject: "STREAM.SNAPSHOT.*", type: "stream_snapshot", answer: (request) => begin(request, space, outlet) };
}

async function begin(request: ApiRequest, space: SubjectSpace, outlet: Outlet): Promise<object> {
  const { streams, options, names, body } = request;
  const [stream] = names;
  if (isEmptyRequest(body)) throw new BrokerError("badRequest");
  const { target = "", noConsumers = false, chunkBytes, windowBytes } = decode(REQUEST, body);
  if (!isPublishable(target)) throw new BrokerError("snapshotSubjectInvalid");
  checkDeliverSubject(request, target);
  const start = writeNow(options);
  const { token, info } = await streams.call(stream, "beginSnapshot", { consumers: !noConsumers });
  const state = writeStreamState(info.state);
  const advise = (topic: string, fields: object): void =>
    outlet.advise({
      subject: `ADVISORY.STREAM.SNAPSHOT_${topic.toUpperCase()}.${stream}`,
      type: `advisory.v1.snapshot_${topic}`,
      fields: { stream, ...fields },
    });
  const chunk = clamp(chunkBytes || 128 * KIB, KIB, KIB * KIB);
  const window = Math.floor(clamp(windowBytes || 8 * KIB * KIB, chunk, 32 * KIB * KIB) / chunk);
  const sender = new ChunkSender(
    space,
    options.clock,
    Slice.ofText(target),
    `$JS.SNAPSHOT.ACK.${stream}.${token}`,
    window,
  );

  const send = async (): Promise<void> => {
    await sender.awaitReceiver();
    for (let last = false, rest = Buffer.alloc(0); !last;) {
      const part = await streams.call(stream, "readSnapshot", { token });
      last = part.last;
      rest = Buffer.concat([rest, Buffer.from(part.base64, "base64")]);
      for (; rest.length >= (last ? 1 : chunk); rest = rest.subarray(chunk)) await sender.send(rest.subarray(0, chunk));
    }
    advise("complete", { start, end: writeNow(options) });
  };
  // The answer has to reach the client before the first chunk.
  options.clock.atTurnEnd(() => {
    advise("create", { state });
    void send()
      .then(
        () => "204",
        (error: Error) => `${error instanceof FlowError ? 408 : 500} ${error.message}`,
      )
      .then((line) => {
        sender.stop();
        outlet.status(Slice.ofText(target), { line });
      });
  });
  return { config: writeStreamConfig(info.config), state };
}

class FlowError extends Error {}

/** Keeps a window of chunks on their way. The receiver answers each one. */
class ChunkSender {
  readonly stop: () => void;
  readonly #space: SubjectSpace;
  readonly #clock: Clock;
  readonly #target: Slice;
  readonly #ackPrefix: string;
  #credit: number;
  #sent = 0;
  #acked: (() => void) | undefined;

  constructor(space: SubjectSpace, clock: Clock, target: Slice, ackPrefix: string, window: number) {
    this.#space = space;
    this.#clock = clock;
    this.#target = target;
    this.#ackPrefix = ackPrefix;
    this.#credit = window;
    this.stop = space.serve(`${ackPrefix}.>`, () => {
      this.#credit = Math.min(window, this.#credit + 1);
      this.#acked?.();
    });
  }

  async awaitReceiver(): Promise<void> {
    for (let waitedMs = 0; waitedMs < INTEREST_WAIT_MS && !this.#space.hasListener(this.#target); waitedMs += POLL_MS) {
      await sleep(this.#clock, POLL_MS);
    }
  }

  async send(chunk: Buffer): Promise<void> {
    if (this.#credit === 0) await this.#nextAck();
    if (!this.#space.hasListener(this.#target)) throw new FlowError("No Interest");
    const message = new Message();
    message.subject.pointAt(this.#target);
    message.reply.pointAt(Slice.ofText(`${this.#ackPrefix}.${chunk.length}.${++this.#sent}`));
    message.payload.pointAt(Slice.ofBytes(chunk));
    this.#credit--;
    this.#space.deliver(this.#target, message);
  }

  #nextAck(): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = this.#clock.after(ACK_WAIT_MS, () => reject(new FlowError("No Flow Response")));
      this.#acked = () => {
        timer.cancel();
        resolve();
      };
    });
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
