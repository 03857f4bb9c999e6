import type { Presence } from "../catalog/placement.ts";
import type { ChunkRequest, GroupAddress, GroupNetwork, MessagesRequest } from "../group/environment.ts";
import { UNTAKEN } from "../group/outcome.ts";
import type { Replica } from "../group/replica.ts";
import { ByteReader } from "../model/byte-reader.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import type { Slice } from "../model/bytes.ts";
import { readRaftMessage, writeRaftMessage, type RaftMessage } from "../raft/messages.ts";
import type { PeerCalls, TermAddress } from "./peer-calls.ts";
import { FrameKind, isHeard, type Peer, type Peers } from "./peers.ts";

/** A broker's word that it leads a group. It holds until it is withdrawn or the connection ends. */
export interface Claim extends TermAddress {
  broker: string;
}

interface Announcement extends TermAddress {
  leading: boolean;
}

/** Connects this broker's replicas to the other members of their groups, and knows who leads every group. */
export class GroupLinks implements GroupNetwork {
  /** Called with a group whose claim has changed. */
  readonly claimWatchers: ((group: string) => void)[] = [];
  readonly presence: Presence = {
    isOnline: (broker) => this.reachable(broker),
    leaderOf: (group) => this.leaderOf(group)?.broker,
  };
  stopping: string | undefined;
  readonly #self: string;
  readonly #peers: Peers;
  readonly #calls: PeerCalls;
  readonly #replicas = new Map<string, Replica>();
  readonly #claims = new Map<string, Claim>();
  /** This broker's, which stand even where a newer one of another broker is known. */
  readonly #ownClaims = new Map<string, Announcement>();
  readonly #unflushed = new Set<Peer>();

  constructor(self: string, peers: Peers, calls: PeerCalls) {
    this.#self = self;
    this.#peers = peers;
    this.#calls = calls;
    peers.handle(FrameKind.raft, (peer, frame) => this.#receive(peer, frame));
    peers.handle(FrameKind.leadership, (peer, frame) => {
      for (const announcement of JSON.parse(frame.text()) as Announcement[]) this.#note(peer.identity.id, announcement);
    });
    peers.watch({ joined: (peer) => this.#joined(peer), left: (peer) => this.#left(peer) });
    calls.serve("chunk", async (request) => {
      const replica = this.#find(request);
      return replica?.raft.leader ? { kind: "answered", reply: await replica.readChunk(request) } : UNTAKEN;
    });
    calls.serve("messages", async (request) => {
      const replica = this.#find(request);
      if (!replica) return UNTAKEN;
      return { kind: "answered", reply: await replica.mender.supply(request.sequence, replica.raft.commitIndex) };
    });
  }

  /** From here on the replica hears from its group. */
  attach(replica: Replica, brokers: Iterable<string>): void {
    this.#replicas.set(replica.address.group, replica);
    replica.start(brokers);
  }

  detach(replica: Replica): void {
    this.#replicas.delete(replica.address.group);
  }

  /** The same object for as long as the claim holds. Undefined while its broker is silent. */
  leaderOf(group: string): Claim | undefined {
    const claim = this.#claims.get(group);
    return claim && this.reachable(claim.broker) ? claim : undefined;
  }

  reachable(broker: string): boolean {
    return broker === this.#self || isHeard(this.#peers.connected.get(broker));
  }

  send(broker: string, { group, epoch }: GroupAddress, message: RaftMessage): void {
    const peer = this.#peers.connected.get(broker);
    if (!peer) return;
    const { body } = message;
    const writer = new ByteWriter();
    writer.sizedText(group);
    writer.u32(epoch);
    writeRaftMessage(writer, message);
    if (body.kind === "append") peer.send(FrameKind.raft, "bulk", [writer.take(), body.entries.buffer()]);
    else peer.send(FrameKind.raft, "control", [writer.take()]);
    this.#unflushed.add(peer);
  }

  /** Sends now what would wait for the end of the turn. */
  flush(): void {
    for (const peer of this.#unflushed) peer.flush();
    this.#unflushed.clear();
  }

  async fetchChunk(broker: string, request: ChunkRequest): Promise<Buffer> {
    const outcome = await this.#calls.call(broker, "chunk", request);
    if (outcome.kind !== "answered") throw new Error("the leader has gone");
    return outcome.reply;
  }

  async fetchMessages(broker: string, request: MessagesRequest): Promise<Buffer> {
    // Whatever goes wrong over there, it only means that this broker gets no help.
    const outcome = await this.#calls.call(broker, "messages", request).catch(() => UNTAKEN);
    return outcome.kind === "answered" ? outcome.reply : Buffer.alloc(0);
  }

  announce({ group, epoch }: GroupAddress, term: number, leading: boolean): void {
    const announcement = { group, epoch, term, leading };
    if (leading) this.#ownClaims.set(group, announcement);
    else this.#ownClaims.delete(group);
    for (const peer of this.#peers.connected.values()) tell(peer, [announcement]);
    this.#note(this.#self, announcement);
  }

  #find({ group, epoch }: GroupAddress): Replica | undefined {
    const replica = this.#replicas.get(group);
    return replica?.address.epoch === epoch ? replica : undefined;
  }

  #receive(peer: Peer, frame: Slice): void {
    const reader = ByteReader.of(frame);
    this.#find({ group: reader.sizedText(), epoch: reader.u32() })?.step(peer.identity.id, readRaftMessage(reader));
  }

  #note(broker: string, { leading, ...address }: Announcement): void {
    const { group, epoch, term } = address;
    const known = this.#claims.get(group);
    if (leading) {
      // A memory stream of one replica starts its terms again with its process, but its old claim has gone by then.
      if (known && (known.epoch - epoch || known.term - term) >= 0) return;
      this.#claims.set(group, { ...address, broker });
    } else {
      if (broker !== this.#self) this.#find(address)?.resigned(broker, term);
      if (known?.broker !== broker || known.term !== term) return;
      this.#claims.delete(group);
    }
    for (const watcher of this.claimWatchers) watcher(group);
  }

  #joined(peer: Peer): void {
    tell(peer, [...this.#ownClaims.values()]);
    for (const replica of this.#replicas.values()) replica.connectionChanged(peer.identity.id, true);
  }

  #left(peer: Peer): void {
    const broker = peer.identity.id;
    this.#unflushed.delete(peer);
    for (const replica of this.#replicas.values()) replica.connectionChanged(broker, false);
    for (const [group, claim] of this.#claims) {
      if (claim.broker !== broker) continue;
      this.#claims.delete(group);
      for (const watcher of this.claimWatchers) watcher(group);
    }
  }
}

function tell(peer: Peer, announcements: readonly Announcement[]): void {
  peer.send(FrameKind.leadership, "control", [Buffer.from(JSON.stringify(announcements))]);
}
