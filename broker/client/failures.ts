import { JetStreamApiError, JetStreamError } from "@nats-io/jetstream";
import { errors } from "@nats-io/transport-node";
import { codeOf } from "../model/errors.ts";

/** Its message is a sentence for the user. */
export class ClientFailure extends Error {}

/** What to do about a refusal, by JetStream's code for it. */
const REFUSAL_ADVICE: Readonly<Record<number, string>> = {
  [codeOf("noPlacement")]: "Ask for fewer replicas or less room, or see millrace cluster status.",
  [codeOf("unavailable")]: "Try again, or see millrace cluster status.",
  [codeOf("consumerNotFound")]: "List the consumers with millrace consumer ls.",
  [codeOf("insufficientMemory")]: "Ask for less room, or use --storage file.",
  [codeOf("insufficientStorage")]: "Ask for less room, or remove a stream.",
  [codeOf("streamNameInUse")]: "Change the stream with millrace stream edit, or choose another name.",
  [codeOf("streamNotFound")]: "List the streams with millrace stream ls.",
  [codeOf("subjectsOverlap")]: "Find that stream with millrace stream ls --subject SUBJECT.",
  [codeOf("replicasNeedCluster")]: "Use --replicas 1, or a cluster.",
  [codeOf("restoreNameInUse")]:
    "Remove the stream with millrace stream rm, or restore beside it with --name and --subjects.",
  [codeOf("consumerExists")]: "Change it with millrace consumer edit, or choose another name.",
};

/** By message, since the client library does not keep the codes. */
const CONNECT_ADVICE: readonly (readonly [symptom: RegExp, advice: string])[] = [
  [/connection refused|ECONNREFUSED/i, "start a broker there, or name another in NATS_URL"],
  [/self.signed|unable to (?:verify|get)/i, "give the authority of the broker's certificate with --tlsca or NATS_CA"],
  [/altnames|Hostname\/IP/, "use a tls:// URL with a name that the certificate has"],
  [/certificate required|unknown ca/, "give a certificate that the broker trusts with --tlscert and --tlskey"],
  [/does not support 'tls'/, "use a nats:// URL without the --tls flags, NATS_CA and NATS_CERT"],
  [/wrong version number/, "the broker does not begin with TLS, so leave out --tlsfirst"],
  [/unexpected response/, "if the broker has handshake_first, add --tlsfirst"],
  // Under TLS 1.3 a certificate is refused after the client's handshake is over, and the library only waits.
  [/^timeout$/, "a broker with TLS may need --tlsfirst, or a certificate that it trusts in --tlscert and --tlskey"],
];

export function hasNoResponders(error: unknown): boolean {
  return error instanceof errors.NoRespondersError || (error instanceof Error && hasNoResponders(error.cause));
}

export function isForbidden(error: unknown): boolean {
  return error instanceof errors.PermissionViolationError || (error instanceof Error && isForbidden(error.cause));
}

/** OpenSSL's own message is a line of codes. */
export function withoutSslCodes(message: string): string {
  return /:SSL routines:[^:]*:([^:]+)/.exec(message)?.[1] ?? message;
}

export function explainConnectFailure(servers: readonly string[], error: Error): string {
  const where = servers.join(", ");
  if (!(error instanceof errors.AuthorizationError)) {
    const advice = CONNECT_ADVICE.find(([symptom]) => symptom.test(error.message))?.[1];
    const cause = withoutSslCodes(error.message);
    return `Cannot connect to ${where}: ${cause}${advice ? `; ${advice}` : ""}.`;
  }
  return `The broker at ${where} refused the login; check NATS_USER and NATS_PASSWORD, or NATS_TOKEN, NATS_CREDS or NATS_NKEY. Each has a flag, such as --user and --password.`;
}

/** Undefined for an error that is neither the broker's refusal, the network's failure nor the user's mistake. */
export function explainFailure(error: unknown): string | undefined {
  if (error instanceof ClientFailure) return error.message;
  if (error instanceof errors.TimeoutError) return "The broker did not answer in time; see --timeout.";
  if (error instanceof JetStreamApiError) {
    return `The broker refused: ${error.message} (${error.code}). ${REFUSAL_ADVICE[error.code] ?? ""}`.trimEnd();
  }
  if (hasNoResponders(error)) return "The broker does not serve JetStream.";
  const isExpected = error instanceof JetStreamError || Object.values(errors).some((kind) => error instanceof kind);
  return isExpected ? `${(error as Error).message}.` : undefined;
}
