import { Administration } from "../consumer/administration.ts";
import { Dispatcher, type Driver } from "../consumer/dispatcher.ts";
import { Holders } from "../consumer/holders.ts";
import { Pulls } from "../consumer/pulls.ts";
import { Standby } from "../consumer/standby.ts";
import { received } from "../model/amqp/federation.ts";
import { workQueueOf } from "../model/amqp/queue.ts";
import { Slice } from "../model/bytes.ts";
import type { StreamInfo } from "../model/info.ts";
import { reportOrigins } from "../model/origin-status.ts";
import type { CallName, CallReply, CallRequest, Page, StreamCommand, StreamInfoQuery } from "../model/requests.ts";
import type { StreamDefinition } from "../model/stream-config.ts";
import { Admission } from "../stream/admission.ts";
import { Changes } from "../stream/changes.ts";
import { repeat, type Work } from "../stream/context.ts";
import { Copies } from "../stream/copies.ts";
import { Counters } from "../stream/counters.ts";
import { Expiry } from "../stream/expiry.ts";
import { Intake } from "../stream/intake.ts";
import { Lookups } from "../stream/lookups.ts";
import { MirroredSchedules } from "../stream/mirrored-schedules.ts";
import { Reads } from "../stream/reads.ts";
import { Retention } from "../stream/retention.ts";
import { Scheduler } from "../stream/scheduler.ts";
import { reportState } from "../stream/state-report.ts";
import { listSubjects } from "../stream/subject-listing.ts";
import { DeadLetterDesk } from "./dead-letter-desk.ts";
import { FeedDesk } from "./feed-desk.ts";
import type { LeaderContext } from "./leader-context.ts";
import { QueueDesk } from "./queue-desk.ts";
import type { Snapshots } from "./snapshots.ts";

/** The others change nothing in the stream, and do not hold it up. */
export type DecidedCall = Exclude<CallName, "stepDown" | "readSnapshot">;

type Handlers = { [Name in DecidedCall]: (request: CallRequest<Name>) => Work<CallReply<Name>> };

/** The pure parts of a stream's leader, and which of them answers what. */
export class StreamDeciders {
  readonly changes: Changes;
  readonly admission: Admission;
  readonly reads: Reads;
  readonly expiry: Expiry;
  readonly scheduler: Scheduler;
  readonly dispatcher: Dispatcher;
  /** Each adds what only the stream's links know. */
  readonly reporters: ((info: StreamInfo) => void)[] = [];
  readonly #context: LeaderContext;
  readonly #intake: Intake;
  readonly #desk: DeadLetterDesk;
  readonly #feeds: FeedDesk;
  readonly #queueDesk: QueueDesk;
  readonly #retention: Retention;
  readonly #snapshots: Snapshots;
  readonly #handlers: Handlers;

  constructor(context: LeaderContext, driver: Driver, snapshots: Snapshots, firstDefinition: StreamDefinition) {
    const { contents } = context;
    const changes = (this.changes = new Changes(context));
    if (!contents.definition) {
      changes.configure(firstDefinition);
      context.outputs.event({ kind: "streamCreated" });
    }
    this.#context = context;
    this.#snapshots = snapshots;
    const lookups = new Lookups(context);
    const retention = (this.#retention = new Retention(context, changes, lookups));
    this.reads = new Reads(context, lookups);
    this.admission = new Admission(context, changes, lookups, retention);
    this.admission.configChanged();
    const mirrored = new MirroredSchedules(context, changes);
    const copies = new Copies(context, this.admission, new Counters(lookups), mirrored);
    this.#intake = new Intake(context, {
      copy: (message, batch, taken) => {
        const feed = contents.config.queue?.upstream;
        if (feed === undefined) return copies.admit(message, batch, taken);
        return this.admission.admitJudged(received(message, feed), batch, taken);
      },
      deadLetter: (...letter) => this.admission.admitJudged(...letter),
      redrive: (...letter) => this.admission.admitJudged(...letter),
    });
    this.#desk = new DeadLetterDesk(context, changes, retention);
    this.reporters.push((info) => (info.deadLetters = this.#desk.status()));
    this.reporters.push((info) => {
      const origins = reportOrigins(info.config, context.copying, context.nowMicros / 1000);
      if (origins.length > 0) info.origins = origins;
    });
    this.scheduler = new Scheduler(context, changes, lookups, this.admission);
    this.reporters.push((info) => (info.schedules = this.scheduler.status()));
    this.expiry = new Expiry(context, changes);
    this.dispatcher = new Dispatcher(context, changes, driver, !contents.duties.handedOver);
    const consumers = new Administration(context, this.dispatcher, changes, lookups, retention);
    const holders = new Holders(context, lookups, this.dispatcher, consumers);
    this.#feeds = new FeedDesk(context, lookups, holders);
    this.#queueDesk = new QueueDesk(context, this.dispatcher, consumers);
    this.#handlers = this.#listHandlers(consumers, new Standby(context, lookups, consumers, holders));
  }

  /** What a new leader does before it takes a request. */
  *takeOver(): Work {
    const { duties } = this.#context.contents;
    if (this.#context.queue) yield* this.#context.queue.weigh();
    yield* this.#retention.fulfil(duties);
    if (Object.keys(duties).length > 0) this.changes.leaveDuties({});
  }

  command(command: StreamCommand): Work | undefined {
    if (command.kind === "lease") return this.#queueDesk.take(command);
    if (command.kind === "resumeFlow") return this.dispatcher.resumeFlow(command);
    if (command.kind === "directGet")
      return this.reads.direct(command.query, Slice.ofByteString(command.reply), command.bodyOnly, command.forOrigin);
    this.dispatcher.pull(command);
    return undefined;
  }

  call<Name extends DecidedCall>(name: Name, request: CallRequest<Name>): Work<CallReply<Name>> {
    return this.#handlers[name](request);
  }

  waitingPulls(consumer: string): number {
    const audience = this.dispatcher.senders.get(consumer)?.audience;
    return audience instanceof Pulls ? audience.count() : 0;
  }

  #listHandlers(consumers: Administration, standby: Standby): Handlers {
    const retention = this.#retention;
    const queueDesk = this.#queueDesk;
    const { contents } = this.#context;
    const page = <Item>(offset: number, limit: number, describe: (name: string) => Item): Page<Item> => {
      const names = consumers.names();
      return { total: names.length, items: names.slice(offset, offset + limit).map(describe) };
    };
    return {
      info: (query) => this.#info(query),
      listSubjects: (query) => listSubjects(this.#context.contents.subjects, query),
      configure: (definition) => this.#configure(definition),
      getMessage: (query) => this.reads.copyOf(query),
      queueStatus: ({ counts }) => queueDesk.status(counts),
      dropLeases: ({ broker }) => queueDesk.drop(broker),
      *purge(request) {
        if (workQueueOf(contents.config)) return yield* queueDesk.purge(request);
        const purged = yield* retention.purge(request);
        consumers.passPurged();
        return { purged };
      },
      *deleteMessage({ sequence }) {
        yield* retention.deleteMessage(sequence);
        return null;
      },
      beginSnapshot: (request) => this.#beginSnapshot(request.consumers),
      restore: ({ base64 }) => this.#restore(base64),
      takeLinked: (batch) => this.#intake.take(batch),
      forgetLinks: ({ links }) => ready(this.#intake.forget(links)),
      readFeed: ({ request, life, scanned }) => this.#feeds.read(request, life, scanned),
      packLetters: (request) => this.#desk.pack(request),
      dispatchLetters: (request) => this.#desk.dispatched(request),
      redrive: (request) => this.#desk.redrive(request),
      putConsumer: (request) => consumers.put(request),
      followConsumers: (request) => standby.follow(request),
      deleteConsumer: ({ consumer }) => consumers.delete(consumer),
      resetConsumer: (request) => consumers.reset(request),
      pauseConsumer: (request) => ready(consumers.pause(request)),
      unpinConsumer: (request) => ready(consumers.unpin(request)),
      consumerInfo: ({ consumer }) => ready(consumers.info(consumer)),
      consumerNames: ({ offset, limit }) => ready(page(offset, limit, (name) => name)),
      listConsumers: ({ offset, limit }) => ready(page(offset, limit, (name) => consumers.info(name))),
    };
  }

  *#info(query: StreamInfoQuery): Work<StreamInfo> {
    const context = this.#context;
    const { config, createdMicros } = context.contents.definition as StreamDefinition;
    const state = yield* reportState(context, query, context.unreadable);
    const consumerCount = context.consumers.byName.size;
    const info = { config, createdMicros, state: { ...state, consumerCount }, group: context.describeGroup() };
    for (const report of this.reporters) report(info);
    return info;
  }

  *#beginSnapshot(withConsumers: boolean): Work<CallReply<"beginSnapshot">> {
    const info = yield* this.#info({});
    return { token: this.#snapshots.begin(withConsumers), info };
  }

  *#restore(base64: string): Work<CallReply<"restore">> {
    if (!this.#snapshots.restore(base64)) return { ended: false };
    const { contents, consumers } = this.#context;
    for (const consumer of consumers.byName.values()) this.dispatcher.add(consumer);
    if (this.#context.queue) yield* this.#context.queue.weigh();
    this.#context.announce("deadLetters");
    this.#context.announce("holders");
    // The stream may have tighter limits than the one that the snapshot was taken of.
    const duties = { sweep: true, release: contents.config.retention === "interest" && consumers.byName.size > 0 };
    yield* this.changes.owing(duties, this.#retention.fulfil(duties));
    return { ended: true };
  }

  *#configure(definition: StreamDefinition): Work<StreamInfo> {
    const { contents, consumers, outputs } = this.#context;
    if (definition.revision > (contents.definition as StreamDefinition).revision) {
      // As in nats-server, a stream without consumers keeps its messages for the first one.
      const release = definition.config.retention !== contents.config.retention && consumers.byName.size > 0;
      if (contents.config.mirror && !definition.config.mirror) this.dispatcher.restartIdleTimes();
      this.changes.configure(definition);
      this.admission.configChanged();
      this.expiry.configChanged();
      outputs.event({ kind: "streamUpdated" });
      this.#context.announce("configured");
      // Messages that ran out of deliveries earlier may now have somewhere to go.
      for (const sender of this.dispatcher.senders.values()) if (sender.consumer.exhausted.size > 0) sender.wake();
      const duties = { sweep: true, release: release && definition.config.retention === "interest" };
      yield* this.changes.owing(duties, this.#retention.fulfil(duties));
      if (!definition.config.sealed) yield* repeat(() => this.expiry.run());
    }
    return yield* this.#info({});
  }
}

// oxlint-disable-next-line require-yield -- work that never waits
function* ready<Result>(result: Result): Work<Result> {
  return result;
}
