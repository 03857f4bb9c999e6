import { ByteReader } from "../../model/byte-reader.ts";
import { copyBytes, Slice } from "../../model/bytes.ts";
import { Message } from "../../model/message.ts";
import { isValidFilter } from "../../model/subjects.ts";
import type { AccountSpace } from "../../routing/account-space.ts";
import { isRestricted } from "../../routing/authority.ts";
import type { Gate } from "../../routing/gate.ts";
import type { Announcement, Link } from "../../routing/recipients.ts";
import { isInbox } from "../../routing/reserved-subjects.ts";
import type { Router } from "../../routing/router.ts";
import type { Publisher } from "../../routing/subject-space.ts";
import { Traffic } from "../../routing/traffic.ts";
import type { Connection } from "./connection.ts";
import { MeshFrame } from "./frames.ts";

/** The parts that a message's record has before its lengths. The account holds until another is named. */
const HAS_ACCOUNT = 1;
const HAS_TARGET = 2;
const HAS_QUEUES = 4;
/** It is for the receiver's services and not for its clients. */
const FOR_SERVICES = 8;
/** Such a message's user has permissions, or is of another account. Neither travels, so the receiver allows little. */
const RESTRICTED = 16;
const IMPORTED = 32;
/** Of the subject, the reply, the payload and its headers. */
const LENGTHS_BYTES = 16;

/** Who stands for a relayed message's user, by those two flags. */
const RELAYED_USERS = new Map<number, Publisher>(
  [RESTRICTED, IMPORTED, RESTRICTED | IMPORTED].map((flags) => {
    const maySendTo = flags & IMPORTED ? (): boolean => false : isInbox;
    return [flags, { standsFor: { restricted: (flags & RESTRICTED) !== 0, maySendTo }, waitFor: () => {} }];
  }),
).set(0, { waitFor: () => {} });

/** Carries subscriptions and core messages between this broker's router and one peer's. */
export class TrafficLink implements Link {
  readonly gate: Gate;
  readonly traffic: Traffic = new Traffic();

  readonly #connection: Connection;
  readonly #router: Router;
  readonly #reader = new ByteReader();
  readonly #message = new Message();
  readonly #target = new Slice();
  readonly #queueIds: number[] = [];
  #sentAccount: string | undefined;
  #relayedSpace: AccountSpace | undefined;
  #relayedDelivery = 0;
  #receivingSpace: AccountSpace | undefined;

  constructor(connection: Connection, router: Router) {
    this.#connection = connection;
    this.#router = router;
    this.gate = connection.gate;
  }

  /** In the control lane, so that it arrives before any request whose reply depends on it. */
  announce({ account, filter, queue, queueId, weight }: Announcement): void {
    if (!this.#connection.open) return;
    const writer = this.#connection.record(MeshFrame.announcements, "control");
    writer.sizedText(account);
    for (const bytes of [filter, queue]) {
      writer.u32(bytes.length);
      writer.byteString(bytes);
    }
    writer.f64(queueId);
    writer.u32(weight);
    this.#connection.written();
  }

  receiveAnnouncements(frame: Slice): void {
    const reader = ByteReader.of(frame);
    const field = new Slice();
    while (!reader.done) {
      const announcement: Announcement = {
        account: reader.sizedText(),
        filter: reader.sized(field).byteString(),
        queue: reader.sized(field).byteString(),
        queueId: reader.f64(),
        weight: reader.u32(),
      };
      if (!isValidFilter(announcement.filter)) throw new Error("a subscription has an invalid filter");
      this.#router.space(announcement.account).setRemoteInterest(this, announcement);
    }
  }

  forward(account: string, target: Slice, message: Message, queueIds: readonly number[], queueCount: number): void {
    this.#write(0, account, target, message, queueIds, queueCount);
  }

  /** Serves the filter here by passing its messages to the peer's services. Returns the function that ends that. */
  standIn(account: string, filter: string): () => void {
    const space = this.#router.space(account);
    return space.serve(filter, (message, publisher) => {
      // Several filters may match, and the peer gives one copy to all of its services.
      if (this.#relayedDelivery === space.delivery && this.#relayedSpace === space) return;
      this.#relayedDelivery = space.delivery;
      this.#relayedSpace = space;
      const user =
        (isRestricted(publisher) ? RESTRICTED : 0) | (publisher?.standsFor || publisher?.secondHand ? IMPORTED : 0);
      this.#write(FOR_SERVICES | user, account, message.subject, message, this.#queueIds, 0);
      if (this.gate.closed) publisher?.waitFor(this.gate);
    });
  }

  receiveMessages(frame: Slice): void {
    const reader = this.#reader.open(frame.region, frame.start, frame.end);
    const message = this.#message;
    while (!reader.done) {
      const flags = reader.u8();
      if (flags & HAS_ACCOUNT) this.#receivingSpace = this.#router.space(reader.sizedText());
      if (!this.#receivingSpace) throw new Error("a message came before its account");
      const target = flags & HAS_TARGET ? reader.sized(this.#target) : message.subject;
      const queueCount = flags & HAS_QUEUES ? reader.u32() : 0;
      for (let position = 0; position < queueCount; position++) this.#queueIds[position] = reader.f64();

      const at = reader.skip(LENGTHS_BYTES);
      const view = frame.region.view;
      reader.slice(view.getUint32(at, true), message.subject);
      reader.slice(view.getUint32(at + 4, true), message.reply);
      reader.slice(view.getUint32(at + 8, true), message.payload);
      message.headerLength = view.getUint32(at + 12, true);
      if (message.headerLength > message.payload.length) throw new Error("a message is shorter than its headers");
      this.traffic.countIn(message.payload.length);
      if (flags & FOR_SERVICES)
        this.#receivingSpace.receiveRelayed(message, RELAYED_USERS.get(flags & (RESTRICTED | IMPORTED)));
      else this.#receivingSpace.receiveForwarded(target, message, this.#queueIds, queueCount);
    }
  }

  #write(
    purpose: number,
    account: string,
    target: Slice,
    message: Message,
    queueIds: readonly number[],
    queueCount: number,
  ): void {
    if (!this.#connection.open) return;
    const { subject, reply, payload } = message;
    const writer = this.#connection.record(MeshFrame.messages, "bulk");
    const flags =
      purpose |
      (account === this.#sentAccount ? 0 : HAS_ACCOUNT) |
      (target === subject ? 0 : HAS_TARGET) |
      (queueCount === 0 ? 0 : HAS_QUEUES);
    writer.u8(flags);
    if (flags & HAS_ACCOUNT) writer.sizedText((this.#sentAccount = account));
    if (flags & HAS_TARGET) writer.sized(target);
    if (flags & HAS_QUEUES) writer.u32(queueCount);
    for (let position = 0; position < queueCount; position++) writer.f64(queueIds[position]);

    let at = writer.claim(LENGTHS_BYTES + subject.length + reply.length + payload.length);
    const region = writer.region;
    region.view.setUint32(at, subject.length, true);
    region.view.setUint32(at + 4, reply.length, true);
    region.view.setUint32(at + 8, payload.length, true);
    region.view.setUint32(at + 12, message.headerLength, true);
    copyBytes(subject.region, subject.start, subject.end, region, (at += LENGTHS_BYTES));
    copyBytes(reply.region, reply.start, reply.end, region, (at += subject.length));
    copyBytes(payload.region, payload.start, payload.end, region, at + reply.length);
    this.traffic.countOut(payload.length);
    this.#connection.written();
  }
}
