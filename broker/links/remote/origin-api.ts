import type { ClusterParts } from "../../cluster/parts.ts";
import type { Clock, Random } from "../../host/host.ts";
import { Pauses } from "../../host/waiting.ts";
import { Slice } from "../../model/bytes.ts";
import { reports } from "../../model/errors.ts";
import { parseJson } from "../../model/json.ts";
import { bodyTextOf, type Message } from "../../model/message.ts";
import type { ReportedStream } from "../../model/origin-reports.ts";
import { MessageRecord } from "../../model/records.ts";
import type { Line, RemoteAccess } from "../../model/remote-contract.ts";
import { checkHostsAllowed, remoteOf } from "../../model/remote-rules.ts";
import { apiOfRemote } from "../../model/remotes.ts";
import type { StreamConfig, StreamOrigin } from "../../model/stream-config.ts";
import { parseTimeMicros } from "../../model/time-text.ts";
import { MAX_SUBJECT_BYTES } from "../../stream/capacity.ts";
import { accountLine } from "./account-line.ts";

const REQUEST_TIMEOUT_MS = 5000;

/** A mirror or source with `external`, and the stream that has it. */
export interface ExternalLink {
  account: string;
  stream: StreamConfig;
  origin: StreamOrigin;
}

/** The origin's JetStream answered with an error. */
export class OriginRefusal extends Error {
  readonly code: number;

  constructor(description: string, code: number) {
    super(`the origin refused: ${description}`);
    this.code = code;
  }
}

export class NoResponders extends Error {}

interface StoredJson {
  message: { subject: string; seq: number; time: string; hdrs?: string; data?: string };
}

/** The JetStream API of an origin in another cluster or account, for as long as one line to it lasts. */
export class OriginApi {
  readonly line: Line;
  readonly stream: string;
  /** Whether it is another cluster's. */
  readonly remote: boolean;
  readonly #prefix: string;
  readonly #host: { clock: Clock; random: Random };
  readonly #inbox: string;
  readonly #waiting = new Map<string, (answer: Message | Error) => void>();
  readonly #pauses: Pauses;
  #checkAllowed = (): void => {};
  #requests = 0;
  #failure: Error | undefined;

  private constructor(line: Line, stream: string, prefix: string, remote: boolean, parts: ClusterParts) {
    this.line = line;
    this.stream = stream;
    this.remote = remote;
    this.#prefix = prefix;
    this.#host = parts.environment.host;
    this.#pauses = new Pauses(this.#host.clock);
    this.#inbox = `_INBOX.${this.newId()}`;
    line.subscribe(`${this.#inbox}.*`, (answer) => this.#waiting.get(answer.subject.text())?.(answer));
  }

  static async open(parts: ClusterParts, { account, stream, origin }: ExternalLink): Promise<OriginApi> {
    const remote = remoteOf(stream, origin);
    if (!remote) {
      const prefix = origin.external?.apiPrefix || "$JS.API";
      return new OriginApi(accountLine(parts.spaces.space(account)), origin.name, prefix, false, parts);
    }
    const access = parts.remotes as RemoteAccess;
    let allowed = parts.remotes?.allowedHosts ?? [];
    checkHostsAllowed(stream, allowed);
    let api: OriginApi | undefined;
    const line = await access.dial(remote, (reason) => api?.close(reason));
    api = new OriginApi(line, origin.name, remote.domain ? apiOfRemote(remote.domain) : "$JS.API", true, parts);
    api.#checkAllowed = (): void => {
      if (access.allowedHosts !== allowed) checkHostsAllowed(stream, access.allowedHosts);
      allowed = access.allowedHosts;
    };
    return api;
  }

  newId(): string {
    return this.#host.random.id();
  }

  /** Throws why the line has ended, or that a reload has forbidden it. */
  check(): void {
    this.#checkAllowed();
    if (this.#failure) throw this.#failure;
  }

  async request<Answer>(endpoint: string, body?: object): Promise<Answer> {
    this.check();
    const subject = `${this.#prefix}.${endpoint}`;
    const reply = `${this.#inbox}.${++this.#requests}`;
    const text = await new Promise<string>((resolve, reject) => {
      const settle = (answer: Message | Error): void => {
        timer.cancel();
        this.#waiting.delete(reply);
        if (answer instanceof Error) return reject(answer);
        const json = bodyTextOf(answer);
        if (json === "") reject(new NoResponders(`nothing answers ${subject}`));
        else resolve(json);
      };
      const timer = this.#host.clock.after(REQUEST_TIMEOUT_MS, () => settle(new Error(`${subject} timed out`)));
      this.#waiting.set(reply, settle);
      this.line.publish(subject, { body: body && JSON.stringify(body), reply });
    });
    const answer = parseJson(text) as Answer & { error?: { description: string; err_code: number } };
    if (answer.error) throw new OriginRefusal(answer.error.description, answer.error.err_code);
    return answer;
  }

  describe(): Promise<ReportedStream> {
    return this.request(`STREAM.INFO.${this.stream}`);
  }

  /** The first match at or after a sequence. */
  async next(sequence: number, filter = ">"): Promise<MessageRecord | undefined> {
    try {
      const query = { seq: sequence, next_by_subj: filter };
      const { message } = await this.request<StoredJson>(`STREAM.MSG.GET.${this.stream}`, query);
      const headers = Buffer.from(message.hdrs ?? "", "base64").toString("latin1");
      const record = MessageRecord.of(
        Slice.ofText(message.subject),
        headers,
        Buffer.from(message.data ?? "", "base64"),
      );
      record.sequence = message.seq;
      record.timeMicros = parseTimeMicros(message.time) ?? NaN;
      checkCopyable(record, sequence);
      return record;
    } catch (error) {
      if (reports(error, "messageNotFound")) return undefined;
      throw error;
    }
  }

  /** Ends early at `wake`, and with the line. */
  pause(delayMs: number): Promise<void> {
    return this.#failure ? Promise.resolve() : this.#pauses.pause(delayMs);
  }

  wake(): void {
    this.#pauses.wake();
  }

  /** For a request whose answer nobody needs. */
  tell(endpoint: string): void {
    if (!this.#failure) this.line.publish(`${this.#prefix}.${endpoint}`, { reply: `${this.#inbox}.0` });
  }

  close(reason = "the link was closed"): void {
    if (this.#failure) return;
    this.#failure = new Error(reason);
    for (const settle of this.#waiting.values()) settle(this.#failure);
    this.wake();
    this.line.close();
  }
}

/** An origin is somebody else's program, and what it sends must not damage this stream's log. */
export function checkCopyable({ sequence, timeMicros, subject }: MessageRecord, leastSequence: number): void {
  const numbered = Number.isSafeInteger(sequence) && sequence >= leastSequence && Number.isSafeInteger(timeMicros);
  if (numbered && subject.length > 0 && subject.length <= MAX_SUBJECT_BYTES) return;
  throw new Error("the origin sent a message without a valid sequence, time or subject");
}
