import { createHmac } from "node:crypto";
import { sameSecret } from "../../auth/secrets.ts";
import { MeshFrame } from "./frames.ts";
import { helloSchema, type Hello } from "./hello.ts";

export type Role = "dialer" | "listener";

export type HandshakeStep =
  { kind: "waiting" } | { kind: "refused"; reason: string } | { kind: "proved"; hello: Hello };

const WAITING: HandshakeStep = { kind: "waiting" };

/**
 * Both sides send a hello, and then an HMAC of the two hellos under the shared secret. The dialer proves itself first,
 * so that whoever merely connects gets nothing to guess the secret against.
 */
export class Handshake {
  readonly #role: Role;
  readonly #secret: string;
  readonly #own: Hello;
  readonly #ownBytes: Buffer;
  readonly #send: (kind: number, body: Buffer) => void;
  #theirs: { hello: Hello; bytes: Buffer } | undefined;

  constructor(role: Role, secret: string, own: Hello, send: (kind: number, body: Buffer) => void) {
    this.#role = role;
    this.#secret = secret;
    this.#own = own;
    this.#ownBytes = Buffer.from(JSON.stringify(own));
    this.#send = send;
    if (role === "dialer") send(MeshFrame.hello, this.#ownBytes);
  }

  /** Throws on a frame that is malformed or out of turn. */
  receive(kind: number, body: Buffer): HandshakeStep {
    if (kind === MeshFrame.refusal) return { kind: "refused", reason: body.toString() };
    if (kind === MeshFrame.hello && !this.#theirs) return this.#greeted(body);
    if (kind !== MeshFrame.proof || !this.#theirs) throw new Error(`a frame of kind ${kind} came out of turn`);

    const { hello, bytes } = this.#theirs;
    if (!sameSecret(body, this.#proof(this.#role === "dialer" ? "listener" : "dialer", bytes))) {
      return this.#refuse("the cluster secrets differ");
    }
    if (this.#role === "listener") this.#send(MeshFrame.proof, this.#proof("listener", bytes));
    return { kind: "proved", hello };
  }

  #greeted(bytes: Buffer): HandshakeStep {
    const hello = helloSchema.parse(JSON.parse(bytes.toString()));
    const mismatch = mismatchOf(this.#own, hello);
    if (mismatch) return this.#refuse(mismatch);
    this.#theirs = { hello, bytes };
    if (this.#role === "listener") this.#send(MeshFrame.hello, this.#ownBytes);
    else this.#send(MeshFrame.proof, this.#proof("dialer", bytes));
    return WAITING;
  }

  /** The role is part of it, so that a proof cannot be sent back to its maker. */
  #proof(prover: Role, theirBytes: Buffer): Buffer {
    const [dialer, listener] = this.#role === "dialer" ? [this.#ownBytes, theirBytes] : [theirBytes, this.#ownBytes];
    return createHmac("sha256", this.#secret)
      .update(`${prover} ${dialer.length} `)
      .update(dialer)
      .update(listener)
      .digest();
  }

  #refuse(reason: string): HandshakeStep {
    this.#send(MeshFrame.refusal, Buffer.from(reason));
    return { kind: "refused", reason };
  }
}

function mismatchOf(own: Hello, theirs: Hello): string | undefined {
  if (!theirs.versions.some((version) => own.versions.includes(version))) {
    return `the peer protocol versions ${own.versions.join()} and ${theirs.versions.join()} have none in common`;
  }
  if (theirs.cluster !== own.cluster) {
    return `the cluster names ${JSON.stringify(own.cluster)} and ${JSON.stringify(theirs.cluster)} differ`;
  }
  if (theirs.identity.id === own.identity.id && theirs.process !== own.process) {
    return "two brokers have the same id; was a data directory copied?";
  }
  return undefined;
}
