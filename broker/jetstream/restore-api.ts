import type { Timer } from "../host/host.ts";
import type { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { writeJson } from "../model/json.ts";
import type { Message } from "../model/message.ts";
import { isRestricted } from "../routing/authority.ts";
import type { SubjectSpace } from "../routing/subject-space.ts";
import type { Restore, RestoreCheck } from "../service/streams.ts";
import { anything, decode, record } from "../model/api/codec.ts";
import type { ApiRequest, Endpoint } from "./endpoint.ts";
import { writeError, writeNow, writeStreamInfo } from "./info-json.ts";
import type { JetStreamOptions } from "./options.ts";
import type { Outlet } from "./outlet.ts";
import { checkRestored, checkStreamSubjects } from "./permissions.ts";
import { isEmptyRequest } from "../model/api/request-json.ts";
import { readStreamConfig } from "../model/api/stream-config-json.ts";

const STALLED_MS = 5000;
/** A client waits for the answer to each chunk. One that runs this far ahead fails its restore. */
const MAX_WAITING_BYTES = 64 * 1024 * 1024;

/** The state is only a description of what the snapshot holds. */
const REQUEST = record({ config: ["config", anything], state: ["state", anything] });

export function restoreApi(space: SubjectSpace, outlet: Outlet): Endpoint {
  return { subject: "STREAM.RESTORE.*", type: "stream_restore", answer: (request) => begin(request, space, outlet) };
}

async function begin(request: ApiRequest, space: SubjectSpace, outlet: Outlet): Promise<object> {
  const { streams, options, names, body } = request;
  const [stream] = names;
  if (isEmptyRequest(body)) throw new BrokerError("badRequest");
  const { draft } = readStreamConfig(decode(REQUEST, body).config ?? {});
  if ((draft.name || stream) !== stream) throw new BrokerError("streamNameMismatch");
  if (/[\\/]/.test(stream)) throw new BrokerError("streamNameHasSeparators");
  await checkStreamSubjects(request, { ...draft, name: stream });
  const check: RestoreCheck = (info, consumers) => checkRestored(request, info, consumers);
  const restore = await streams.restoreStream(
    { ...draft, name: stream },
    isRestricted(request.publisher) ? check : undefined,
  );
  return { deliver_subject: new ChunkReceiver(stream, restore, space, outlet, options).subject };
}

/** Takes a snapshot's chunks in order, up to an empty one. A restore that fails leaves no stream. */
class ChunkReceiver {
  readonly subject: string;
  readonly #stream: string;
  readonly #restore: Restore;
  readonly #outlet: Outlet;
  readonly #options: JetStreamOptions;
  readonly #start: string;
  #stop: (() => void) | undefined;
  #timer: Timer | undefined;
  #queue: Promise<void> = Promise.resolve();
  #waitingBytes = 0;
  #bytes = 0;
  #over = false;

  constructor(stream: string, restore: Restore, space: SubjectSpace, outlet: Outlet, options: JetStreamOptions) {
    this.subject = `$JS.SNAPSHOT.RESTORE.${stream}.${options.random.id()}`;
    this.#stream = stream;
    this.#restore = restore;
    this.#outlet = outlet;
    this.#options = options;
    this.#start = writeNow(options);
    this.#stop = space.serve(this.subject, (message) => this.#receive(message));
    this.#advise("create", {});
    this.#awaitChunk();
  }

  #receive({ payload, headerLength, reply: replyTo }: Message): void {
    const chunk = Buffer.from(payload.buffer().subarray(headerLength));
    const reply = replyTo.clone();
    const hasty = (this.#waitingBytes += chunk.length) > MAX_WAITING_BYTES;
    this.#timer?.cancel();
    if (hasty || chunk.length === 0) this.#stopListening();
    this.#enqueue(reply, async () => {
      if (hasty || reply.length === 0) throw new BrokerError("restoreFailed", "each chunk must wait for its answer");
      if (chunk.length === 0) return this.#end(reply, writeStreamInfo(await this.#restore.finish(), this.#options));
      await this.#restore.write(chunk);
      this.#bytes += chunk.length;
      this.#waitingBytes -= chunk.length;
      if (this.#waitingBytes === 0 && this.#stop) this.#awaitChunk();
      this.#outlet.answer(reply, "");
    });
  }

  #awaitChunk(): void {
    this.#timer = this.#options.clock.after(STALLED_MS, () =>
      this.#enqueue(undefined, () => Promise.reject(new BrokerError("restoreFailed", "no chunk came for 5 s"))),
    );
  }

  #enqueue(reply: Slice | undefined, step: () => Promise<void>): void {
    this.#queue = this.#queue
      .then(() => (this.#over ? undefined : step()))
      .catch((error: Error) => this.#fail(reply, error));
  }

  async #fail(reply: Slice | undefined, cause: Error): Promise<void> {
    const { logger } = this.#options;
    const stream = this.#stream;
    const error = cause instanceof BrokerError ? cause : new BrokerError("restoreFailed", cause.message);
    logger.warn({ stream }, `Gave up a restore: ${error.message}`);
    await this.#restore
      .abort()
      .catch(({ message }: Error) => logger.warn({ stream }, `Could not delete the half-restored stream: ${message}`));
    this.#end(reply, { error: writeError(error) });
  }

  #end(reply: Slice | undefined, fields: object): void {
    this.#over = true;
    this.#stopListening();
    this.#advise("complete", { start: this.#start, end: writeNow(this.#options), bytes: this.#bytes });
    if (reply)
      this.#outlet.answer(reply, writeJson({ type: "io.nats.jetstream.api.v1.stream_create_response", ...fields }));
  }

  #stopListening(): void {
    this.#stop?.();
    this.#stop = undefined;
  }

  #advise(topic: string, fields: object): void {
    this.#outlet.advise({
      subject: `ADVISORY.STREAM.RESTORE_${topic.toUpperCase()}.${this.#stream}`,
      type: `advisory.v1.restore_${topic}`,
      fields: { stream: this.#stream, ...fields },
    });
  }
}
