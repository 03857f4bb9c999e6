import { Deaths } from "../../../broker/consumer/deaths.ts";
import { StreamDeciders, type DecidedCall } from "../../../broker/group/stream-deciders.ts";
import { StreamMachine } from "../../../broker/group/stream-machine.ts";
import { ByteWriter } from "../../../broker/model/byte-writer.ts";
import { Slice, type Region } from "../../../broker/model/bytes.ts";
import type { ConsumerDraft } from "../../../broker/model/consumer-config.ts";
import type { BrokerError } from "../../../broker/model/errors.ts";
import { Message } from "../../../broker/model/message.ts";
import type { StreamEvent, StreamSink } from "../../../broker/model/outputs.ts";
import { MessageRecord, messageSequence, recordType, RecordType } from "../../../broker/model/records.ts";
import { AckKind, Acknowledgement, type CallReply, type CallRequest } from "../../../broker/model/requests.ts";
import { SectionReader, SectionWriter } from "../../../broker/model/sections.ts";
import type { StreamDraft } from "../../../broker/model/stream-config.ts";
import { settleStream } from "../../../broker/model/stream-rules.ts";
import type { Work } from "../../../broker/stream/context.ts";

const INBOX = Slice.ofText("inbox");
const PLAIN_PULL = { maxBytes: 0, expiresNs: 0, heartbeatNs: 0, minPending: 0, minAckPending: 0, priority: 0 };

/** A stream's deciders with no log, disk or network. Its clock moves only when told to. */
export class Rig {
  nowMicros = 1.8e15;
  /** Of messages, so far. */
  reads = 0;
  /** While set, a message must be waited for before each read, as if it were on disk. */
  cold = false;
  /** Refuses what would be stored. */
  lack: BrokerError | undefined;
  readonly events: StreamEvent[] = [];
  machine = new StreamMachine(1);
  /** Has applied the same records, and decided nothing. */
  readonly #follower = new StreamMachine(2);
  readonly #messages = new Map<number, [Region, number]>();
  readonly #log = new ByteWriter();
  #deciders: StreamDeciders;
  #loaded = 0;
  #verdict: number | string = 0;
  #delivered: { sequence: number; deliveries: number; pending: number }[] = [];

  constructor(draft: Partial<StreamDraft> = {}) {
    const config = settleStream({ name: "S", subjects: [">"], noAck: true, ...draft }, false);
    this.#deciders = this.#lead({ config: { ...config, noAck: false }, revision: 1, createdMicros: 0 });
  }

  get stored(): number[] {
    const { live } = this.machine.contents;
    const sequences: number[] = [];
    for (let sequence = live.next(0); sequence !== 0; sequence = live.next(sequence + 1)) sequences.push(sequence);
    return sequences;
  }

  /** The sequence, or the text of the refusal. */
  publish(subject: string, body = "", headers: Record<string, string> = {}): number | string {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    const block = lines.length > 0 ? `NATS/1.0\r\n${lines.join("")}\r\n` : "";
    const message = Object.assign(new Message(), {
      subject: Slice.ofText(subject),
      reply: INBOX,
      payload: Slice.ofText(block + body),
      headerLength: block.length,
    });
    this.#finish(this.#deciders.admission.publish(message));
    return this.#verdict;
  }

  call<Name extends DecidedCall>(name: Name, request: CallRequest<Name>): CallReply<Name> {
    return this.#finish(this.#deciders.call(name, request))!;
  }

  addConsumer(draft: Partial<ConsumerDraft> = {}) {
    const whole = { name: "C", durable: true, ackPolicy: "explicit" as const, ...draft };
    return this.call("putConsumer", { draft: whole, action: "either", pedantic: false });
  }

  consumer(consumer = "C") {
    return this.call("consumerInfo", { consumer });
  }

  /** What is there now, without waiting. */
  pull(batch: number, consumer = "C") {
    const request = { ...PLAIN_PULL, batch, noWait: true, group: "", pinId: "" };
    this.#delivered = [];
    this.pass(0);
    this.#deciders.command({ kind: "pull", consumer, reply: "inbox", request });
    this.pass(0);
    return this.#delivered;
  }

  answer(streamSequence: number, kind: AckKind = AckKind.ack, consumer = "C", delayMs = 0): void {
    const fields = { kind, streamSequence, delayMs, consumer: Slice.ofText(consumer) };
    this.#finish(this.#deciders.dispatcher.acknowledge(Object.assign(new Acknowledgement(), fields)));
  }

  /** Moves the clock, and does what is then due. */
  pass(milliseconds: number): void {
    const { dispatcher, expiry, admission, scheduler } = this.#deciders;
    this.nowMicros += milliseconds * 1000;
    while (scheduler.dueMicros <= this.nowMicros) this.#finish(scheduler.run());
    if (expiry.dueMicros <= this.nowMicros) while ((this.#loaded = expiry.run()) !== 0);
    admission.batches.abandonOverdue();
    do {
      const abandoned = dispatcher.run();
      if (abandoned) this.call("deleteConsumer", { consumer: abandoned.consumer.config.name });
    } while (dispatcher.busy);
  }

  /** A new leader starts from the follower's checkpoint. Unless it is planned, the old one had no last word. */
  changeLeader(planned = true): void {
    if (planned) this.#deciders.changes.leaveDuties({ handedOver: true });
    const writer = new SectionWriter();
    this.#follower.save(writer);
    this.machine = new StreamMachine(3);
    this.machine.load(new SectionReader(writer.sections));
    this.#deciders = this.#lead(this.machine.contents.definition!);
    this.#finish(this.#deciders.takeOver());
  }

  #finish<Result>(work: Work<Result> | undefined): Result | undefined {
    for (let step = work?.next(); step; step = work?.next()) {
      if (step.done) return step.value;
      this.#loaded = step.value;
    }
    return undefined;
  }

  #lead(definition: CallRequest<"configure">): StreamDeciders {
    const { machine } = this;
    const writer = () => this.#log;
    const outputs: Partial<StreamSink> = {
      stored: (_, sequence) => (this.#verdict = sequence),
      refused: (_, error) => (this.#verdict = error.message),
      delivered: ({ message: { sequence }, deliveries, pending }) =>
        this.#delivered.push({ sequence, deliveries, pending }),
      event: (event) => this.events.push(event),
      confirmed() {},
      notice() {},
    };
    const context = {
      contents: machine.contents,
      consumers: machine.consumers,
      journal: { writer, written: (at: number) => this.#apply(at) },
      outputs,
      announce() {},
      letterProblems: new Map(),
      mayDeliver: true,
      unreadable: [],
      read: (sequence: number, into: MessageRecord) => this.#read(sequence, into),
      isNeeded: (sequence: number, subject: Slice) => machine.consumers.isNeeded(sequence, subject),
      lackOfRoom: () => this.lack,
      hasListener: () => true,
      isCaptured: () => false,
      isCongested: () => false,
      describeGroup() {},
      fraction: () => 0.5,
    };
    Object.defineProperty(context, "nowMicros", { get: () => this.nowMicros });
    Object.assign(context, { deaths: new Deaths(context as any, () => {}) });
    const load = (sequence: number, loaded: () => void) => {
      this.#loaded = sequence;
      loaded();
    };
    return new StreamDeciders(context as any, { wake() {}, load }, {} as any, definition);
  }

  #apply(at: number): void {
    const { region } = this.#log;
    if (recordType(region, at) === RecordType.message) this.#messages.set(messageSequence(region, at), [region, at]);
    this.machine.apply(region, at);
    this.#follower.apply(region, at);
  }

  #read(sequence: number, into: MessageRecord): boolean {
    const { live, outbox } = this.machine.contents;
    if (!live.has(sequence) && !outbox.pinned.has(sequence))
      throw new Error(`message ${sequence} was read after its removal`);
    if (this.cold && this.#loaded !== sequence) return false;
    this.reads++;
    into.read(...this.#messages.get(sequence)!);
    return true;
  }
}
