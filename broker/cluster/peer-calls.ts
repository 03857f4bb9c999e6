import type { Remnant } from "../catalog/loss.ts";
import type { BrokerReport } from "../catalog/survey.ts";
import type { CatalogReply, CatalogRequest } from "../group/catalog-leader.ts";
import type { ChunkRequest, GroupAddress, MessagesRequest } from "../group/environment.ts";
import { UNKNOWN, UNTAKEN, type Outcome } from "../group/outcome.ts";
import { ByteReader } from "../model/byte-reader.ts";
import { ByteWriter } from "../model/byte-writer.ts";
import { Slice } from "../model/bytes.ts";
import { BrokerError, type Failure } from "../model/errors.ts";
import type { FeedRequest } from "../model/feed.ts";
import { parseJson, writeJson } from "../model/json.ts";
import type { Glance, GlanceRequest } from "../model/overview.ts";
import type { CallName } from "../model/requests.ts";
import type { LossReport } from "../model/upkeep-contract.ts";
import { FrameKind, isHeard, type Lane, type Peer, type Peers } from "./peers.ts";

/** A leader takes only what is addressed to its own term, so a request that comes late cannot overtake a newer one. */
export interface TermAddress extends GroupAddress {
  term: number;
}

export interface Holdings {
  memoryBytes: number;
  storageBytes: number;
  /** Of the streams that the broker leads. */
  consumers: number;
  /** Each replica on the broker. An earlier release leaves this out. */
  replicas?: { id: string; bytes: number; consumers: number; leads: boolean }[];
}

/** What brokers ask of each other. A request or a reply is JSON, and may have bytes beside it. */
interface Methods {
  /** With a batch of requests. The reply is how many of its bytes were taken. */
  submit: { request: TermAddress; reply: number };
  stream: { request: TermAddress & { name: CallName; request: unknown }; reply: unknown };
  /** The reply is a packed batch. */
  feed: { request: TermAddress & FeedRequest; reply: Buffer };
  catalog: { request: CatalogRequest; reply: CatalogReply };
  chunk: { request: ChunkRequest; reply: Buffer };
  messages: { request: MessagesRequest; reply: Buffer };
  room: { request: { broker: string; spareBytes: number }; reply: null };
  /** The ids of streams that the caller leads, with the bytes that each holds. */
  ledger: { request: [string, number][]; reply: null };
  /** Asks the catalog's leader to hand over, to the broker of that name if one is given. */
  catalogStepDown: { request: { preferred?: string }; reply: null };
  holdings: { request: { account: string }; reply: Holdings };
  glance: { request: GlanceRequest; reply: Glance };
  report: { request: null; reply: BrokerReport };
  /** Answered when a broker that may stop has handed over what it can. */
  yieldLeads: { request: null; reply: null };
  remnants: { request: { groups: string[] }; reply: Remnant[] };
  loss: { request: null; reply: LossReport };
  acceptLoss: { request: { id: string }; reply: null };
}

type Method = keyof Methods;
type Handler<Name extends Method> = (
  request: Methods[Name]["request"],
  bytes: Slice,
) => Promise<Outcome<Methods[Name]["reply"]>>;

type Envelope =
  | { id: number; method: Method; request: unknown }
  /** An answer that has no reply has it in its bytes. */
  | { id: number; outcome: Outcome<unknown> }
  | { id: number; failure: Failure; detail: string };

interface Pending {
  resolve(outcome: Outcome<unknown>): void;
  reject(error: Error): void;
}

const NO_BYTES = new Slice();

/** Requests and their answers between brokers. Those to one stream keep their order. */
export class PeerCalls {
  readonly #self: string;
  readonly #peers: Peers;
  readonly #handlers = new Map<Method, (request: never, bytes: Slice) => Promise<Outcome<unknown>>>();
  readonly #pending = new Map<Peer, Map<number, Pending>>();
  #nextId = 1;

  constructor(self: string, peers: Peers) {
    this.#self = self;
    this.#peers = peers;
    peers.handle(FrameKind.call, (peer, frame) => this.#receive(peer, frame));
    peers.watch({ joined: () => {}, left: (peer) => this.#giveUp(peer) });
  }

  serve<Name extends Method>(method: Name, handler: Handler<Name>): void {
    this.#handlers.set(method, handler);
  }

  /** The broker may be this one, whose handler starts before this returns. `bytes` must not change afterwards. */
  call<Name extends Method>(
    broker: string,
    method: Name,
    request: Methods[Name]["request"],
    bytes: Slice = NO_BYTES,
  ): Promise<Outcome<Methods[Name]["reply"]>> {
    if (broker === this.#self) return this.#handle(method, request, bytes) as Promise<Outcome<never>>;
    const peer = this.#peers.connected.get(broker);
    if (!peer || !isHeard(peer)) return Promise.resolve(UNTAKEN);
    const id = this.#nextId++;
    const pending = this.#pending.get(peer) ?? new Map<number, Pending>();
    this.#pending.set(peer, pending);
    send(
      peer,
      method === "submit" || method === "stream" ? "bulk" : "control",
      { id, method, request },
      bytes.buffer(),
    );
    if (method === "submit") peer.flush();
    return new Promise((resolve, reject) => pending.set(id, { resolve: resolve as Pending["resolve"], reject }));
  }

  /** Nobody waits for a broker that has gone silent. */
  tick(): void {
    for (const peer of this.#pending.keys()) if (!isHeard(peer)) this.#giveUp(peer);
  }

  #giveUp(peer: Peer): void {
    for (const pending of this.#pending.get(peer)?.values() ?? []) pending.resolve(UNKNOWN);
    this.#pending.delete(peer);
  }

  #handle(method: Method, request: unknown, bytes: Slice): Promise<Outcome<unknown>> {
    return this.#handlers.get(method)?.(request as never, bytes) ?? Promise.resolve(UNTAKEN);
  }

  #receive(peer: Peer, frame: Slice): void {
    const reader = ByteReader.of(frame);
    const envelope = parseJson(reader.sizedText()) as Envelope;
    const bytes = new Slice(frame.region, reader.position, frame.end);
    if ("method" in envelope)
      return this.#answer(peer, envelope.id, this.#handle(envelope.method, envelope.request, bytes));
    const pending = this.#pending.get(peer)?.get(envelope.id);
    this.#pending.get(peer)?.delete(envelope.id);
    if ("failure" in envelope) return pending?.reject(new BrokerError(envelope.failure, envelope.detail));
    const { outcome } = envelope;
    const inBytes = outcome.kind === "answered" && outcome.reply === undefined;
    pending?.resolve(inBytes ? { kind: "answered", reply: bytes.buffer() } : outcome);
  }

  #answer(peer: Peer, id: number, answering: Promise<Outcome<unknown>>): void {
    answering.then(
      (outcome) => {
        if (outcome.kind !== "answered" || !Buffer.isBuffer(outcome.reply)) send(peer, "control", { id, outcome });
        else send(peer, "bulk", { id, outcome: { kind: "answered", reply: undefined } }, outcome.reply);
      },
      (error: Error) => {
        const { failure, detail } =
          error instanceof BrokerError ? error : new BrokerError("streamFailed", error.message);
        send(peer, "control", { id, failure, detail });
      },
    );
  }
}

function send(peer: Peer, lane: Lane, envelope: Envelope, bytes: Buffer = NO_BYTES.region.bytes): void {
  const writer = new ByteWriter();
  writer.sizedText(writeJson(envelope));
  peer.send(FrameKind.call, lane, [writer.take(), bytes]);
}
