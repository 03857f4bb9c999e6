import { PartitionRouter } from "../../../broker/cluster/partition-router.ts";
import { Acks } from "../../../broker/consumer/acks.ts";
import { Consumer } from "../../../broker/consumer/consumer.ts";
import { Deaths } from "../../../broker/consumer/deaths.ts";
import { KeyLineup } from "../../../broker/consumer/key-lineup.ts";
import { Selector } from "../../../broker/consumer/selector.ts";
import { StreamLeader } from "../../../broker/group/stream-leader.ts";
import { LocalFeed } from "../../../broker/links/local-feed.ts";
import { Slice } from "../../../broker/model/bytes.ts";
import { MessageRecord, RemovalReason } from "../../../broker/model/records.ts";
import { Admission } from "../../../broker/stream/admission.ts";
import { Changes } from "../../../broker/stream/changes.ts";
import { Intake } from "../../../broker/stream/intake.ts";
import { LinkPositions } from "../../../broker/stream/link-positions.ts";
import { Timetable } from "../../../broker/stream/timetable.ts";

const originals = Object.getOwnPropertyDescriptors;

/** Like the rules of replication, each is taken away for the rest of the process. */
export const BROKEN_FEATURE_RULES: Record<string, () => void> = {
  /** A target takes the letters that are sent again. */
  retries() {
    LinkPositions.prototype.numberOf = () => 0;
  },
  /** A target says that it has taken what it refused. */
  receipts() {
    const { take } = originals(Intake.prototype);
    Intake.prototype.take = function* (batch) {
      const receipt = yield* take.value!.call(this, batch);
      return receipt.refusal ? { number: Number.MAX_SAFE_INTEGER } : receipt;
    };
  },
  /** A message that was acked is reported dead. */
  deaths() {
    const { removing } = originals(Deaths.prototype);
    Deaths.prototype.removing = function (sequence, subject, bytes) {
      removing.value!.call(this, sequence, subject, bytes, RemovalReason.expired);
    };
  },
  /** A new leader does not know how far its links have come. */
  positions() {
    onEachNewLeader(({ positions }) => positions.byLink.clear());
  },
  /** A link goes on one message too far. */
  resumption() {
    const { read } = originals(LocalFeed.prototype);
    LocalFeed.prototype.read = function (position) {
      return read.value!.call(this, {
        ...position,
        sequence: position.sequence + (position.sequence % 5 === 4 ? 1 : 0),
      });
    };
  },
  /** A mirror stamps messages with times of its own. */
  times() {
    const { admitCopy } = originals(Admission.prototype);
    Admission.prototype.admitCopy = function (copy, ...rest) {
      copy.record.timeMicros++;
      return admitCopy.value!.call(this, copy, ...rest);
    };
  },
  /** A schedule sometimes outlasts its only firing. */
  firings() {
    const { remove } = originals(Changes.prototype);
    let count = 0;
    Changes.prototype.remove = function (message, reason) {
      const isSchedule = message.payload.byteString().includes("Nats-Schedule: @at");
      if (!isSchedule || ++count % 5 > 0) remove.value!.call(this, message, reason);
    };
  },
  /** A schedule is due a little early. */
  appointments() {
    const { set } = originals(Timetable.prototype);
    Timetable.prototype.set = function ({ sequence, dueMicros }) {
      // Only the first: after an early firing, cron would name the same time again and again.
      const early = dueMicros > 0 && this.dueOf(sequence) === 0;
      set.value!.call(this, { sequence, dueMicros: early ? dueMicros - 100_000 : dueMicros });
    };
  },
  /** A new leader does not know its schedules. */
  timetable() {
    onEachNewLeader(({ timetable }) => timetable.clear());
  },
  /** A delayed message is due a little early. */
  delays() {
    const { isEarly } = originals(Consumer.prototype);
    Consumer.prototype.isEarly = function (message, nowMicros) {
      return isEarly.value!.call(this, message, nowMicros + 100_000);
    };
  },
  /** A message that is held back is forgotten. */
  holding() {
    const { hold } = originals(Selector.prototype);
    Selector.prototype.hold = function (sequence, ...rest) {
      hold.value!.call(this, sequence, ...rest);
      this.removed(sequence);
    };
  },
  /** A nak brings its message back at once. */
  backoff() {
    const { answer } = originals(Acks.prototype);
    Acks.prototype.answer = function (sender, ack) {
      ack.delayMs = 1;
      return answer.value!.call(this, sender, ack);
    };
  },
  /** A key's turn ends with a delivery, and not with its ack. */
  turns() {
    const { next } = originals(KeyLineup.prototype);
    const offered = new WeakMap<KeyLineup, number>();
    KeyLineup.prototype.next = function (into) {
      this.ended(offered.get(this) ?? 0);
      const sequence = next.value!.call(this, into);
      if (sequence > 0) offered.set(this, sequence);
      return sequence;
    };
  },
  /** More than its key decides where a message goes. */
  keys() {
    let count = 0;
    PartitionRouter.prototype.publish = function (message, publisher) {
      const other = Object.assign(new MessageRecord(), { subject: Slice.ofText(`any.${count++}`) });
      this.taker()?.(other).publish(message, publisher);
    };
  },
};

function onEachNewLeader(harm: (contents: StreamLeader["context"]["contents"]) => void): void {
  const { turn } = originals(StreamLeader.prototype);
  const begun = new WeakSet<StreamLeader>();
  StreamLeader.prototype.turn = function () {
    if (!begun.has(this)) harm(this.context.contents);
    begun.add(this);
    return turn.value!.call(this);
  };
}
