import type { Ending } from "../consumer/audience.ts";
import type { Timer } from "../host/host.ts";
import { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import type { Message } from "../model/message.ts";
import type { Acknowledgement, CallName, CallReply, CallRequest, StreamCommand } from "../model/requests.ts";
import type { Work } from "../stream/context.ts";
import { LeaderContext, type StreamSurroundings, type Watchers } from "./leader-context.ts";
import { UNKNOWN, UNTAKEN, type Outcome } from "./outcome.ts";
import { RequestReader, type RequestHandler } from "./request-batch.ts";
import { Snapshots } from "./snapshots.ts";
import { StreamDeciders, type DecidedCall } from "./stream-deciders.ts";
import type { StreamMachine } from "./stream-machine.ts";
import type { Held, Leadership, Tenure, TenureEnding } from "./tenure.ts";

/** After a message could not be read, expiry leaves it alone for this long. */
const EXPIRY_RETRY_MICROS = 60e6;
const DELIVERY_RETRY_MS = 1000;
/** Gets that may wait for the disk at once. A further one holds up the stream. */
const MAX_ASIDE_GETS = 64;

const ENDINGS: Record<TenureEnding, Ending> = {
  deposed: "leadershipChanged",
  quorumLost: "leadershipChanged",
  stopping: "shuttingDown",
  deleted: "consumerDeleted",
};

/** Requests that wait their turn. */
interface Queued {
  /** Starts the next of them, and returns whether any is left. */
  advance(): boolean;
  refuse(): void;
}

/**
 * Runs a stream's requests in order. While one waits for a message from the disk, everything else about the stream
 * waits too, so that no decision ever sees the stream change under it.
 */
export class StreamLeader implements Leadership, RequestHandler {
  readonly context: LeaderContext;
  readonly deciders: StreamDeciders;
  readonly #tenure: Tenure;
  readonly #around: StreamSurroundings;
  readonly #snapshots: Snapshots;
  readonly #inbox: Queued[] = [];
  #stalled: Work | undefined;
  #loading = false;
  /** Tells the caller of a stalled call that its outcome is unknown. */
  #abandonCall: (() => void) | undefined;
  #expiryPausedUntilMicros = 0;
  #asideGets = 0;
  #phase: "serving" | "draining" | "drained" | "closed" = "serving";
  #timer: Timer | undefined;
  #timerMicros = Infinity;

  constructor(tenure: Tenure, machine: StreamMachine, around: StreamSurroundings) {
    this.#tenure = tenure;
    this.#around = around;
    this.context = new LeaderContext(tenure, machine, around);
    this.#snapshots = new Snapshots(this.context, tenure.log.reader, around);
    const load = (sequence: number, loaded: () => void): void => this.#loadAhead(sequence, loaded);
    this.deciders = new StreamDeciders(
      this.context,
      { wake: tenure.wake, load },
      this.#snapshots,
      around.firstDefinition,
    );
    if (around.clustered) this.context.outputs.event({ kind: "leaderElected", group: this.context.describeGroup() });
    this.#run(this.deciders.takeOver());
  }

  /** Whether `publish`, `acknowledge` and `command` may be called. Otherwise requests go through `submit`. */
  get idle(): boolean {
    return this.#inbox.length === 0 && this.#free;
  }

  get closed(): boolean {
    return this.#phase === "closed";
  }

  get watchers(): Watchers {
    return this.context.watchers;
  }

  /** Makes it look at what is due. */
  wake(): void {
    if (!this.closed) this.#tenure.wake();
  }

  publish(message: Message): void {
    this.#started(this.deciders.admission.publish(message));
  }

  acknowledge(ack: Acknowledgement): void {
    this.#started(this.deciders.dispatcher.acknowledge(ack));
  }

  getLast(subject: Slice, reply: Slice): void {
    const missing = this.deciders.reads.sendLast(subject, reply);
    if (missing === 0) return this.#started(undefined);
    const query = { kind: "last", filter: subject.text() } as const;
    const command = { kind: "directGet", query, reply: reply.byteString(), bodyOnly: false } as const;
    if (missing < 0 || this.#asideGets >= MAX_ASIDE_GETS) this.command(command);
    else this.#getAside(missing, command);
  }

  command(command: StreamCommand): void {
    this.#started(this.deciders.command(command));
  }

  /** Resolves to how many of the batch's bytes were taken, which is all of them unless the leadership ends. */
  submit(batch: Slice): Promise<number> {
    const requests = new RequestReader(batch);
    return new Promise((resolve) => {
      const finish = (): void => resolve(requests.takenBytes);
      this.#enqueue({
        advance: () => {
          while (!requests.done && this.#free) requests.next(this);
          if (requests.done) finish();
          return !requests.done;
        },
        refuse: finish,
      });
    });
  }

  call<Name extends CallName>(name: Name, request: CallRequest<Name>): Promise<Outcome<CallReply<Name>>> {
    return new Promise<Outcome<unknown>>((resolve, reject) => {
      const answer = (reply: unknown): void => resolve({ kind: "answered", reply });
      this.#enqueue({
        advance: () => {
          if (name === "stepDown") {
            this.#around.handOver((request as CallRequest<"stepDown">).preferred).then(() => answer(null), reject);
          } else if (name === "readSnapshot") {
            this.#snapshots.read(request as CallRequest<"readSnapshot">).then(answer, reject);
          } else {
            const decide = (): Work<unknown> => this.deciders.call(name as DecidedCall, request as never);
            this.#started(this.#answering(decide, answer, reject, () => resolve(UNKNOWN)));
          }
          return false;
        },
        refuse: () => resolve(UNTAKEN),
      });
    }) as Promise<Outcome<CallReply<Name>>>;
  }

  turn(): boolean {
    const { context } = this;
    const { dispatcher } = this.deciders;
    context.renew();
    if (this.#stalled && !this.#loading) this.#run(this.#stalled);
    this.#takeRequests();
    if (this.#free) this.#fire();
    if (this.#free) this.#tend();
    context.renew();
    if (this.#stalled) return !this.#loading;
    return this.#free && (this.#inbox.length > 0 || (dispatcher.busy && context.mayDeliver));
  }

  cut(): Held | undefined {
    return this.context.outputs.cut();
  }

  drain(): boolean {
    if (this.#phase === "drained") return true;
    this.#phase = "draining";
    if (this.#stalled) return false;
    this.#phase = "drained";
    this.deciders.changes.leaveDuties({ handedOver: true });
    this.#tenure.wake();
    return false;
  }

  close(ending: TenureEnding): void {
    const { outputs } = this.context;
    this.#phase = "closed";
    this.#stalled = undefined;
    this.#timer?.cancel();
    this.#abandonCall?.();
    for (const queued of this.#inbox.splice(0)) queued.refuse();
    outputs.immediate = true;
    this.deciders.dispatcher.close(ENDINGS[ending]);
    if (ending === "quorumLost") outputs.event({ kind: "quorumLost", group: this.context.describeGroup() });
    this.context.arrivals.cancelAll();
    for (const watcher of this.watchers.ended) watcher();
  }

  get #free(): boolean {
    return this.#stalled === undefined && this.#phase === "serving" && !this.#tenure.full;
  }

  #enqueue(queued: Queued): void {
    if (this.#phase === "closed") return queued.refuse();
    this.#inbox.push(queued);
    this.#takeRequests();
  }

  #takeRequests(): void {
    while (this.#inbox.length > 0 && this.#free) if (!this.#inbox[0].advance()) this.#inbox.shift();
  }

  /** Follows the start of every request. */
  #started(rest: Work | undefined): void {
    const tenure = this.#tenure;
    if (rest) this.#run(rest);
    tenure.sealIfLarge();
    tenure.wake();
  }

  #run(work: Work): void {
    const { done, value: sequence } = work.next();
    this.#stalled = done ? undefined : work;
    if (done || sequence === 0) return;
    this.#loading = true;
    this.#load(
      sequence,
      () => (this.#loading = false),
      (error) => {
        this.#loading = false;
        this.#stalled = failing(work, error);
      },
    );
  }

  *#answering(
    decide: () => Work<unknown>,
    answer: (reply: unknown) => void,
    reject: (error: unknown) => void,
    discard: () => void,
  ): Work {
    const { outputs } = this.context;
    this.#abandonCall = discard;
    try {
      const reply = yield* decide();
      outputs.hold({ release: () => answer(reply), discard });
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      outputs.hold({ release: () => reject(error), discard });
    }
    this.#abandonCall = undefined;
  }

  /** Does what no request asks for: expiry, deliveries and timeouts. */
  #tend(): void {
    const { admission, dispatcher } = this.deciders;
    const { nowMicros } = this.context;
    if (this.#expiryDueMicros <= nowMicros) this.#expire();
    if (admission.batches.dueMicros <= nowMicros) admission.batches.abandonOverdue();
    const abandoned = dispatcher.run();
    if (abandoned) void this.call("deleteConsumer", { consumer: abandoned.consumer.config.name });
    const dueMicros = Math.min(
      this.#expiryDueMicros,
      this.#firingDueMicros,
      admission.batches.dueMicros,
      dispatcher.dueMicros,
    );
    if (dueMicros >= this.#timerMicros) return;
    this.#timer?.cancel();
    this.#timerMicros = dueMicros;
    this.#timer = this.#around.host.clock.after(Math.max(0, dueMicros - nowMicros) / 1000, () => {
      this.#timerMicros = Infinity;
      this.#tenure.wake();
    });
  }

  get #expiryDueMicros(): number {
    if (this.#snapshots.restoring) return Infinity;
    return Math.max(this.deciders.expiry.dueMicros, this.#expiryPausedUntilMicros);
  }

  get #firingDueMicros(): number {
    return this.#snapshots.restoring ? Infinity : this.deciders.scheduler.dueMicros;
  }

  #fire(): void {
    if (this.#firingDueMicros <= this.context.nowMicros) this.#started(this.deciders.scheduler.run());
  }

  #expire(): void {
    const missing = this.deciders.expiry.run();
    if (missing === 0) return;
    this.#expiryPausedUntilMicros = this.context.nowMicros + EXPIRY_RETRY_MICROS;
    this.#load(missing, () => (this.#expiryPausedUntilMicros = 0));
  }

  /** A get changes nothing, so the stream goes on while its message is read. Then it queues anew, and meets any failure. */
  #getAside(sequence: number, command: Extract<StreamCommand, { kind: "directGet" }>): void {
    const queue = (): void => {
      this.#asideGets--;
      this.#enqueue({
        advance: () => (this.command(command), false),
        refuse: () => this.#around.sink.notice(Slice.ofByteString(command.reply), { kind: "noResponders" }),
      });
    };
    this.#asideGets++;
    this.#tenure.log.reader.load("lastSequence", sequence, true).then(queue, queue);
  }

  /** A consumer usually goes on to the next block, which is read while this one is delivered. */
  #loadAhead(sequence: number, loaded: () => void): void {
    const readOn = (lastSequence: number): void => {
      const next = this.context.contents.live.next(lastSequence + 1);
      if (next !== 0) this.#load(next, () => {});
      loaded();
    };
    const retry = (): void => (this.#phase === "closed" ? undefined : loaded());
    this.#load(sequence, readOn, () => this.#around.host.clock.after(DELIVERY_RETRY_MS, retry));
  }

  /** `loaded` gets the last sequence that came with it. */
  #load(sequence: number, loaded: (lastSequence: number) => void, failed?: (error: Error) => void): void {
    const settle = (report: () => void): void => {
      if (this.#phase === "closed") return;
      report();
      this.#tenure.wake();
    };
    this.#tenure.log.reader.load("lastSequence", sequence).then(
      ({ block }) => settle(() => loaded(block.lastSequence)),
      async (error: Error) => {
        const mended = this.#phase !== "closed" && (await this.#around.mend(error));
        settle(() => (mended ? loaded(sequence) : failed?.(error)));
      },
    );
  }
}

/** Ends work that waits for a message which cannot be read. Where it has a client to answer, it says why. */
function* failing(work: Work, cause: Error): Work {
  try {
    const { done, value } = work.throw(new BrokerError("streamFailed", cause.message));
    if (done) return;
    yield value;
    yield* work;
  } catch (error) {
    if (!(error instanceof BrokerError)) throw error;
  }
}
