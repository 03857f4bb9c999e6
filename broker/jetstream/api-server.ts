import type { Slice } from "../model/bytes.ts";
import { BrokerError } from "../model/errors.ts";
import { writeJson } from "../model/json.ts";
import { bodyTextOf, type Message } from "../model/message.ts";
import { hideRemotes } from "../model/remote-secrets.ts";
import { keep, type Publisher } from "../routing/subject-space.ts";
import { needsHigherLevel } from "../model/api/api-level.ts";
import type { ApiContext, Endpoint } from "./endpoint.ts";
import { writeError } from "./info-json.ts";
import type { Outlet } from "./outlet.ts";
import { partitionDenial } from "../service/partition-permissions.ts";

export const API_PREFIX = "$JS.API.";

/** Beyond this many unanswered requests, further ones are refused. */
const MAX_IN_FLIGHT = 10_000;

/** Takes the JSON API's requests to their endpoints, and sends, counts and audits the answers. */
export class ApiServer {
  readonly #account: string;
  readonly #context: ApiContext;
  readonly #outlet: Outlet;

  constructor(account: string, context: ApiContext, outlet: Outlet) {
    this.#account = account;
    this.#context = context;
    this.#outlet = outlet;
  }

  receive(endpoint: Endpoint, message: Message, publisher: Publisher | undefined): void {
    const subject = message.subject.text();
    const body = bodyTextOf(message);
    const reply = message.reply.clone();
    const refusal =
      this.#refusalOf(endpoint, message) ?? partitionDenial(this.#context.streams, publisher, message.subject);
    const names = wildcardsOf(endpoint.subject, subject.slice(API_PREFIX.length));
    const answer = refusal
      ? Promise.reject(refusal)
      : endpoint.answer({ ...this.#context, names, body, publisher: keep(publisher) });
    this.#context.counts.inFlight++;
    void answer
      .catch((error: unknown) => ({ error: writeError(this.#shown(error, subject)), ...endpoint.blank }))
      .then((fields) => this.#send(endpoint, reply, subject, body, fields));
  }

  #refusalOf(endpoint: Endpoint, message: Message): BrokerError | undefined {
    if (endpoint.clusterWide && !this.#context.streams.runsCluster)
      return new BrokerError("forbidden", "only the system account may ask for this");
    if (needsHigherLevel(message)) return new BrokerError("apiLevelTooLow");
    if (this.#context.counts.inFlight < MAX_IN_FLIGHT) return undefined;
    this.#outlet.advise({
      subject: "ADVISORY.API.LIMIT_REACHED",
      type: "advisory.v1.api_limit_reached",
      fields: { server: this.#context.options.serverName, dropped: 1 },
    });
    return new BrokerError("tooManyRequests");
  }

  #shown(error: unknown, subject: string): BrokerError {
    if (error instanceof BrokerError) return error;
    this.#context.options.logger.error({ err: error, subject }, "A JetStream API request failed");
    return new BrokerError("streamFailed", "internal error; see the broker's log");
  }

  #send(endpoint: Endpoint, reply: Slice, subject: string, request: string, fields: object): void {
    const { counts, options } = this.#context;
    const response = writeJson({ type: `io.nats.jetstream.api.v1.${endpoint.type}_response`, ...fields });
    counts.inFlight--;
    this.#outlet.answer(reply, response);
    const failed = "error" in fields;
    if (endpoint.unaudited && !failed) return;
    counts.total++;
    if (failed) counts.errors++;
    const server = options.serverName;
    const client = { acc: this.#account, server, cluster: options.clusterName || undefined };
    this.#outlet.advise({
      subject: "ADVISORY.API",
      type: "advisory.v1.api_audit",
      fields: { server, client, subject, request: hideRemotes(request) || undefined, response },
    });
  }
}

function wildcardsOf(filter: string, subject: string): string[] {
  const tokens = subject.split(".");
  return filter.split(".").flatMap((token, position) => {
    if (token === ">") return [tokens.slice(position).join(".")];
    return token === "*" ? [tokens[position]] : [];
  });
}
